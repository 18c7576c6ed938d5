//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/setup/remote"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

const deployment = `
terraform {
  required_providers {
    sandhub = { source = "sandhub/sandhub" }
  }
}
variable "token" { default = "` + hubtest.Token + `" }
provider "sandhub" { token = var.token }
variable "admins" {
  type    = list(string)
  default = ["ada"]
}
variable "runtime" { default = "gvisor" }
variable "flags" {
  type    = list(string)
  default = ["--network=host"]
}
variable "runner"  { default = null }
variable "shared"  { default = false }
variable "node"    { default = 0 }
variable "binary"  { default = null }
variable "archive" { default = "image.tar" }

resource "sandhub_host" "hub" {
  HUB_SSH
  url           = "http://10.79.0.2"
  api_token_wo  = var.token
  secrets_version = length(var.token)
  admins        = var.admins
  admin_key_wo  = "a \"$ecret\\ key"
  runner        = var.runner
  runtime_class = var.runtime
  allow_shared_kernel = var.shared
  runtimes      = var.shared ? ["runc"] : null
  binary        = var.binary == null ? null : { path = var.binary }
  node_binary   = var.binary == null ? null : { path = "sandhub-node" }
  address       = "10.79.0.2"
  nodes         = var.runner == "docker" ? null : ["second"]
  warehouse     = "/home/ops/100% data"
  query_max_rows = 2
  cloud_credentials_wo = { aws_access_key_id = "hub", aws_secret_access_key = "secret-for-the-store" }
  COMMON
}

resource "sandhub_host" "node" {
  count      = var.node
  NODE_SSH
  join_token = sandhub_host.hub.join_tokens["second"]
  address    = "10.79.0.3"
  spot       = true
  COMMON
}

resource "sandhub_profile" "lab" {
  for_each    = { hub = false, spot = true }
  name        = each.key
  image       = "` + rig.Image + `"
  memory      = "128Mi"
  cpu_reserve = "50m"
  disk        = "64Mi"
  runtime_class = var.shared && !each.value ? "runc" : null
  spot        = each.value && var.node > 0
  ` + rig.WebApp + `
  depends_on  = [sandhub_host.hub, sandhub_host.node]
}

resource "sandhub_workshop" "intro" {
  for_each = sandhub_profile.lab
  name     = each.key
  key      = each.key
  profiles = [each.value.name]
}`

// withoutSandhubNode makes a hub's machine what a release that had only sandhub left.
const withoutSandhubNode = `cd /etc/systemd/system
sed -i 's,/bin/sandhub-node,/bin/sandhub,; /^PartOf=/d' /etc/docker/daemon.json sandhub-{node,hub}.service
rm sandhub.target /usr/local/bin/sandhub-node
started=$(sha256sum </etc/docker/daemon.json | cut -c-64 | sha256sum | cut -c-16)
sed -i 's/"docker.service": "[^"]*"/"docker.service": "'$started'"/; s/"sandhub-node.service": "/&earlier/' /etc/sandhub/private/host.json
systemctl daemon-reload; systemctl reload docker; systemctl restart sandhub-node
until docker info --format '{{json .Runtimes}}' | grep -q '/bin/sandhub"'; do sleep 0.1; [ $((i += 1)) -lt 100 ]; done`

func TestOneApplyFromABareMachineToAWorkshop(t *testing.T) {
	network := newHostNetwork(t)
	server, second := network.start(2), network.start(3)
	const url = "http://10.79.0.2"
	common := fmt.Sprintf("mirror = \"http://%s\"\nrunsc_flags = var.flags\nimages = [{ archive = var.archive }]", mirrorAt)
	main := rig.WriteFile(t, "main.tf", strings.NewReplacer(
		"HUB_SSH", server.ssh(fmt.Sprintf("file(%q)", network.key)), "NODE_SSH", second.ssh("null"), "COMMON", common).Replace(deployment))
	terraform := rig.NewTerraform(t, url, filepath.Dir(main))
	rig.Run(t, "sh", "-ec", `cd "$0"; docker save --output image.tar "$1"; { cat "$2"; echo; } >upgrade; cp "$2-node" .
		tar -cf layer.tar main.tf; echo '[{"Config": "config.json", "RepoTags": ["foreign:1"], "Layers": ["layer.tar"]}]' >manifest.json
		printf '{"os": "linux", "architecture": "s390x", "rootfs": {"type": "layers", "diff_ids": ["sha256:%.64s"]}}' "$(sha256sum layer.tar)" >config.json
		tar -cf foreign.tar manifest.json config.json layer.tar`,
		terraform.Dir, rig.Image, rig.Path("bin/sandhub"))
	if _, err := remote.Connect(t.Context(), remote.Target{Address: server.address + ":22", User: "ops", HostKey: second.hostKey()}, 0); err == nil ||
		!strings.Contains(err.Error(), "not the one expected") {
		t.Errorf("with another machine's host key: %v", err)
	}
	hub := &api.Client{Endpoint: url, Token: hubtest.Token}
	join := func(key string) *hubtest.Browser {
		t.Helper()
		b := hubtest.NewBrowser(t, url)
		b.Login(key)
		b.Await().Expect(t, 200, "hello")
		return b
	}
	awaitRestarted := func(b *hubtest.Browser) {
		t.Helper()
		rig.Eventually(t, func() error {
			all, err := hub.Sandboxes(t.Context())
			if !slices.ContainsFunc(all, func(s api.Sandbox) bool { return s.State == api.StateEnded && strings.Contains(b.Prefix, s.Owner) }) {
				return fmt.Errorf("after the boot: %+v, %w", all, err)
			}
			return nil
		})
		b.Open("/hub/home").Expect(t, 200, "The machine that it ran on was restarted.")
	}
	const fingerprint = "find /etc /usr/local -type f -printf '%p %T@\\n' | sort | md5sum"

	// Each of these fails a step later, and the next one resumes.
	bare := server.sh(fingerprint)
	terraform.Refused("Kata needs KVM", "apply", "-auto-approve", "-var", "runtime=kata")
	if server.sh(fingerprint) != bare {
		t.Error("a set-up that failed its checks changed the machine")
	}
	network.tampered.Store(true)
	terraform.Refused("but its publisher lists", "apply", "-auto-approve")
	network.tampered.Store(false)
	terraform.Refused("is for linux/s390x", "apply", "-auto-approve", "-var", "archive=foreign.tar")
	terraform.Refused("the doctor failed: limits", "apply", "-auto-approve", "-var", `flags=["--network=host", "--ignore-cgroups"]`)

	terraform.Run("apply", "-auto-approve")
	seated := join("hub")
	terraform.Run("plan", "-detailed-exitcode")
	if state, _ := os.ReadFile(filepath.Join(terraform.Dir, "terraform.tfstate")); strings.Contains(string(state), hubtest.Token) || strings.Contains(string(state), "secret-for") {
		t.Error("a write-only secret is in the state")
	}
	server.sh(`grep -q mine=kept /etc/docker/daemon.json; grep -q theirs /etc/docker/daemon.json
		test "$(stat -c %U /proc/$(systemctl show --value -p MainPID sandhub-hub))" = sandhub`)
	// A worker that could not confine itself under the hub's unit would refuse this.
	server.sh(`printf 'n\n1\n2\n3\n' >'/home/ops/100% data/numbers.csv'
		hub=/proc/$(systemctl show --value -p MainPID sandhub-hub)
		grep -qz ^AWS_SECRET_ACCESS_KEY=secret-for-the-store $hub/environ; test ! -e $hub/root/home/ops/.ssh`)
	expectText(t, rows(t, hub, "FROM numbers"), "[[1],[2]]")
	admin := hubtest.NewBrowser(t, url)
	admin.Post("/hub/login", map[string][]string{"username": {"ada"}, "key": {`a "$ecret\ key`}}).Expect(t, 200, "Recent failures")

	// A hub that keeps failing is repaired and given new settings, with nothing uploaded and no sandbox ended.
	server.sh(`test "$(systemctl show --value -p NFileDescriptorStore sandhub-hub)" -gt 0
		echo NOMAD_CACERT=/missing >>/etc/sandhub/private/hub.env; systemctl restart sandhub-hub 2>/dev/null && exit 1
		test "$(systemctl show --value -p NFileDescriptorStore sandhub-hub)" = 0`)
	uploads := server.sh("journalctl --no-pager | grep -c 'COMMAND=.*mktemp'")
	if out := terraform.Run("apply", "-auto-approve", "-var", `admins=["grace"]`); !strings.Contains(out, "start sandhub-hub.service") {
		t.Errorf("the plan does not name the repair: %s", out)
	}
	seated.Open(seated.Prefix).Expect(t, 200, "hello")
	if now := server.sh("journalctl --no-pager | grep -c 'COMMAND=.*mktemp'"); now != uploads {
		t.Errorf("uploads went from %s to %s", uploads, now)
	}

	// The first process of a container ignores SIGTERM unless it has a handler, which sleep has not.
	server.sh(`docker run --detach --network none --label sandhub.job=deaf --label com.hashicorp.nomad.alloc_id=deaf ` + rig.Image + ` sleep 3600`)
	server.reboot()
	rig.Eventually(t, func() error { _, err := hub.Capacity(t.Context()); return err })
	awaitRestarted(seated)
	expectText(t, server.sh(`docker inspect --format '{{.Name}} {{.State.ExitCode}}' $(docker ps -aq --filter label=sandhub.job=deaf)`), "-shutdown 137")

	// From here on a profile uses runc, which the doctor fails, and of which a set-up only warns.
	// A change of runner ends the sandboxes, leaves nothing of the old one, and keeps the workshops.
	switchTo := func(runner string) {
		t.Helper()
		join("hub")
		ended := server.sh("docker ps --quiet --filter label=sandhub.job")
		plan := terraform.Run("apply", "-auto-approve", "-var", `admins=["grace"]`, "-var", "shared=true", "-var", "runner="+runner)
		expectText(t, plan, "1 live sandbox will end, because the runner of 10.79.0.2 changes to "+runner)
		if strings.Contains(server.sh("docker ps --all --quiet"), ended) {
			t.Errorf("going to %s left the container %s", runner, ended)
		}
	}
	switchTo("docker")
	if left := server.sh(`find /etc/sandhub /etc/systemd/system /usr/local/bin /var/lib -maxdepth 2 -iname '*nomad*'
		grep -ril nomad /etc/sandhub/sandhub.hcl /etc/sandhub/private/*.env /etc/systemd/system/sandhub* || true
		grep -ls ^nomad /proc/[0-9]*/comm || true`); left != "" {
		t.Errorf("left of Nomad: %s", left)
	}
	expectText(t, server.sh("sandhub host status"), `"pending": []`)
	switchTo("nomad")

	server.sh(withoutSandhubNode)
	seated = join("hub")

	// A second machine joins, by the SSH agent's key, the token is rotated, and an upgrade ends no sandbox and fails no request.
	withNode := []string{"-var", `admins=["grace"]`, "-var", "node=1", "-var", "shared=true", "-var", "binary=upgrade", "-var", "token=rotated"}
	const running = "sha256sum </proc/$(systemctl show --value -p MainPID sandhub-hub)/exe"
	const dockerPid = "systemctl show --value -p MainPID docker"
	old, docker := server.sh(running), server.sh(dockerPid)
	traffic := rig.KeepAsking(seated, url, 1, 20*time.Millisecond)
	expectText(t, terraform.Run(append([]string{"apply", "-auto-approve"}, withNode...)...), "Warning: Setting up", "allow_shared_kernel permits that")
	if _, failures := traffic.Stop(); len(failures) > 0 {
		t.Errorf("the upgrade failed %d requests, the first with: %v", len(failures), failures[0])
	}
	expectText(t, server.sh(`set -a; . /etc/sandhub/private/node.env; NOMAD_ADDR=https://127.0.0.1:4646
		NOMAD_TOKEN=$(sed -n 's/.*"Management": "\(.*\)".*/\1/p' /etc/sandhub/private/host.json)
		nomad operator scheduler get-config -json; nomad operator api /v1/agent/self`), `"SchedulerAlgorithm": "spread"`, `"HeartbeatGrace":60000000000`)
	seated.Open(seated.Prefix).Expect(t, 200, "hello")
	if server.sh(running) == old {
		t.Error("the old hub still runs")
	}
	if now := server.sh(dockerPid); now != docker {
		t.Errorf("Docker was restarted: its pid went from %s to %s", docker, now)
	}
	expectText(t, server.sh(`docker info --format '{{(index .Runtimes "sandhub-gvisor").Path}}'`), "/usr/local/bin/sandhub-node")
	expectText(t, server.sh("/proc/$(systemctl show --value -p MainPID sandhub-node)/exe --version"), "sandhub-node version")
	if _, err := hub.Sandboxes(t.Context()); err == nil {
		t.Error("the old token still works")
	}
	hub.Token = "rotated"
	far := join("spot")
	if all, err := hub.Sandboxes(t.Context()); err != nil || all[len(all)-1].Node != "second" {
		t.Errorf("got %+v, %v", all, err)
	}
	terraform.Run(append([]string{"plan", "-detailed-exitcode"}, withNode...)...)
	// This time the hub stays up, and must hear why before the agent is gone.
	second.reboot()
	awaitRestarted(far)
	expectText(t, second.sh("systemctl is-system-running --wait >/dev/null || true; docker ps -aq | wc -l"), "0")

	// By hand, a second run changes nothing.
	before := second.sh(fingerprint)
	const again = "echo 'runner \"nomad\" {\n}\nnode {\n  spot = true\n}' >/tmp/c.hcl; sandhub host setup --config /tmp/c.hcl --address 10.79.0.3 --runsc-flag=--network=host --mirror http://" + mirrorAt
	if out := second.sh(again); !strings.Contains(out, "Nothing to change") {
		t.Errorf("got %s", out)
	}
	if out := second.sh(again + " --runsc-flag=--debug --dry-run"); !strings.Contains(out, "and reload Docker") || strings.Contains(out, "restart") {
		t.Errorf("a new flag for gVisor: %s", out)
	}
	if second.sh(fingerprint) != before {
		t.Error("the machine changed")
	}

	// A sandhub that comes alone serves as the agent and the wrapper too.
	expectText(t, second.sh("rm /usr/local/bin/sandhub-node; sandhub host status"), "install sandhub-node as", "restart sandhub-node.service")
	second.sh(again + "; cmp /usr/local/bin/sandhub /usr/local/bin/sandhub-node")

	// The mirror's httpfs is a real one, but not signed by DuckDB.
	expectText(t, server.sh(`printf 'url = "`+url+`"\nwarehouse = "s3://acme/warehouse"\nrunner "nomad" { runtime_class = "gvisor" }' >/tmp/c.hcl
		! sandhub host setup --config /tmp/c.hcl --runsc-flag=--network=host --mirror http://`+mirrorAt+` 2>&1 && test -z "$(ls -A /usr/local/lib/sandhub)"`),
		"is not the extension that DuckDB signed", "signature is either missing or invalid")

	join("spot")
	expectText(t, terraform.Run(append([]string{"destroy", "-auto-approve"}, withNode...)...), "1 live sandbox will end, because 10.79.0.3 is cleared")
	server.sh("test -s /var/lib/sandhub/sandhub.db -a -s /home/ops/*/numbers.csv")
	for _, h := range []testHost{server, second} {
		left := h.sh(`find /etc/sandhub /etc/systemd/system/sandhub* /usr/local/bin/* /usr/local/lib/sandhub /var/lib/sandhub-* 2>/dev/null || true
			grep -o sandhub /etc/docker/daemon.json || true; docker ps -aq; docker network ls -q --filter name=sandhub; grep -q theirs /etc/docker/daemon.json`)
		if left != "" {
			t.Errorf("left on %s: %s", h.name, left)
		}
	}
}
