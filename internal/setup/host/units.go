package host

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandhub/sandhub/internal/setup/hostspec"
)

const (
	nomadUnit = "sandhub-nomad.service"
	agentUnit = "sandhub-node.service"
	hubUnit   = "sandhub-hub.service"
	bothUnit  = "sandhub.target"

	hubEnvFile   = privateDir + "/hub.env"
	agentEnvFile = privateDir + "/node.env"
)

// Requires stops Nomad before Docker restarts, which is what lets tasks survive that.
const nomadService = `[Unit]
Description=Nomad, for sandhub
Wants=network-online.target
Requires=docker.service
After=network-online.target docker.service

[Service]
ExecStart=%s agent -config ` + nomadFile + `
KillMode=process
KillSignal=SIGINT
Restart=always
RestartSec=2
TasksMax=infinity
`

// The agent is root, and makes network namespaces, so less can be taken from it than from the hub.
const agentService = `[Unit]
Description=sandhub's node agent
Wants=%[1]s
After=%[1]s
PartOf=` + bothUnit + `

[Service]
%[2]sExecStart=` + hostspec.NodeBinary + ` node --config ` + configFile + `
EnvironmentFile=` + agentEnvFile + `
Restart=always
RestartSec=2
NoNewPrivileges=yes
LockPersonality=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
SystemCallArchitectures=native
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
`

// A guest's memory lives in /dev/shm, which by default may take only half of the machine's.
const kataPreparation = `ExecStartPre=/sbin/modprobe -a vhost_vsock vhost_net
ExecStartPre=/bin/mount -o remount,size=100%% /dev/shm
`

// The hub leaves its sockets in systemd's store. Unlike a socket unit's, they close when it is stopped for good.
// Query workers inherit all this. Landlock's calls are named one by one, since Debian 12's systemd has no group for them.
const hubService = `[Unit]
Description=sandhub's hub
Wants=network-online.target ` + agentUnit + `
After=network-online.target ` + agentUnit + `
PartOf=` + bothUnit + `
RequiresMountsFor=%s
StartLimitIntervalSec=0

[Service]
Type=notify
TimeoutStartSec=10min
FileDescriptorStoreMax=8
ExecStart=` + hostspec.Binary + ` serve --config ` + configFile + `
EnvironmentFile=` + hubEnvFile + `
User=` + hubUser + `
StateDirectory=sandhub
StateDirectoryMode=0700
Restart=always
RestartSec=2
UMask=0077
AmbientCapabilities=CAP_NET_BIND_SERVICE
CapabilityBoundingSet=CAP_NET_BIND_SERVICE
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=tmpfs
ProtectProc=invisible
ProtectClock=yes
ProtectControlGroups=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
PrivateDevices=yes
PrivateTmp=yes
LockPersonality=yes
MemoryDenyWriteExecute=yes
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6
SystemCallArchitectures=native
SystemCallFilter=@system-service landlock_create_ruleset landlock_add_rule landlock_restrict_self
`

// A restart of this is one transaction for both its parts, and is over when theirs are.
const bothTarget = `[Unit]
Description=sandhub's hub and node agent
Wants=` + hubUnit + ` ` + agentUnit + `
After=` + hubUnit + ` ` + agentUnit + `
`

func unitFile(name, text string) file {
	return file{path: unitDir + "/" + name, content: []byte(managedNote + text + "\n[Install]\nWantedBy=multi-user.target\n"), mode: 0o644}
}

func envFile(path string, variables map[string]string) (file, error) {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if strings.ContainsFunc(variables[name], func(r rune) bool { return r < ' ' }) {
			return file{}, fmt.Errorf("%s has a line break or another control character. Remove it", name)
		}
		text.WriteString(name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(variables[name]) + "\"\n")
	}
	return file{path: path, content: []byte(text.String()), mode: 0o600}, nil
}

func inputsDigest(paths []string) string {
	sum := sha256.New()
	for _, path := range paths {
		sum.Write([]byte(fileDigest(path) + "\n"))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}

// serviceStep keeps a unit enabled and running, and restarts it if any of the
// files that it reads has changed since it last started.
func (m *machine) serviceStep(unit string, inputs []string, ready func(context.Context) error) step {
	return step{
		name: "start " + unit, needs: inputs, changes: changing(unit),
		rename: func(ctx context.Context) string {
			if succeeds(ctx, "systemctl", "is-active", unit) {
				return "restart " + unit
			}
			return "start " + unit
		},
		done: func(ctx context.Context) bool {
			return m.record.Started[unit] == inputsDigest(inputs) &&
				succeeds(ctx, "systemctl", "is-active", unit) && succeeds(ctx, "systemctl", "is-enabled", unit)
		},
		apply: func(ctx context.Context) error {
			verb := "restart"
			if m.record.Started[unit] == inputsDigest(inputs) {
				verb = "start"
			}
			err := runAll(ctx, []string{"systemctl", "daemon-reload"}, []string{"systemctl", "enable", unit}, []string{"systemctl", verb, unit})
			if err == nil {
				err = await(ctx, 5*time.Minute, func() error { return ready(ctx) })
			}
			if err != nil {
				const lines = 12
				log, _ := run(context.WithoutCancel(ctx), "journalctl", "--unit", unit, "--lines", strconv.Itoa(lines), "--output", "cat", "--no-pager")
				return fmt.Errorf("%w\nIts log ends:\n%s", err, log)
			}
			m.record.Started[unit] = inputsDigest(inputs)
			return m.save()
		},
	}
}
