//go:build e2e

package e2e

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// A hostNetwork is a bridge, inside the testbed, of machines that have systemd and sshd.
type hostNetwork struct {
	t   *testing.T
	key string // the path of the operator's private key

	// tampered makes the mirror serve a file that is not the one it lists.
	tampered atomic.Bool
}

const (
	hostImage = "testbed/host"
	hostNet   = "testhosts"
	mirrorAt  = "10.79.0.1:8088"
)

func newHostNetwork(t *testing.T) *hostNetwork {
	n := &hostNetwork{t: t, key: filepath.Join(t.TempDir(), "id")}
	rig.Run(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", n.key)
	t.Setenv("SSH_AUTH_SOCK", filepath.Join(rig.Testbed(t), "ssh-agent.sock"))
	rig.Start(t, nil, "ssh-agent", "-D", "-a", os.Getenv("SSH_AUTH_SOCK")).AwaitOutput("SSH_AUTH_SOCK")
	rig.Run(t, "ssh-add", n.key)
	rig.Run(t, "docker", "import", filepath.Join(os.Getenv("TESTBED_TOOLS"), "test-host.tar"), hostImage)
	rig.Run(t, "docker", "network", "create", "--subnet", "10.79.0.0/24", hostNet)
	t.Cleanup(func() {
		rig.Run(t, "docker", "network", "rm", hostNet)
		rig.Run(t, "docker", "rmi", hostImage)
	})
	n.serveMirror()
	return n
}

// serveMirror offers the testbed's Nomad as its publisher lays it out.
func (n *hostNetwork) serveMirror() {
	var archive bytes.Buffer
	zipped := zip.NewWriter(&archive)
	entry, _ := zipped.CreateHeader(&zip.FileHeader{Name: "nomad"})
	program, err := os.ReadFile(filepath.Join(os.Getenv("TESTBED_TOOLS"), "bin/nomad"))
	_, _ = entry.Write(program)
	listener, errListen := net.Listen("tcp", mirrorAt)
	if zipped.Close() != nil || err != nil || errListen != nil {
		n.t.Fatal(err, errListen)
	}
	name := "nomad_1.11.3_linux_" + runtime.GOARCH + ".zip"
	list := fmt.Sprintf("%064d  nomad_1.11.3_other.zip\n%x  %s\n", 0, sha256.Sum256(archive.Bytes()), name)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/nomad/1.11.3/nomad_1.11.3_SHA256SUMS"):
			_, _ = w.Write([]byte(list))
		case r.URL.Path == "/extensions.duckdb.org/v1.5.1/linux_"+runtime.GOARCH+"/httpfs.duckdb_extension.gz":
			content, _ := os.ReadFile(rig.HTTPFS)
			packed := gzip.NewWriter(w)
			_, _ = packed.Write(content)
			_ = packed.Close()
		case !strings.HasSuffix(r.URL.Path, "/nomad/1.11.3/"+name):
			http.NotFound(w, r)
		case n.tampered.Load():
			_, _ = w.Write([]byte("something else"))
		default:
			_, _ = w.Write(archive.Bytes())
		}
	})}
	go func() { _ = server.Serve(listener) }()
	n.t.Cleanup(func() { _ = server.Close() })
}

// boot leaves alone what would act on the real machine, whose kernel it shares.
const boot = `
if [ ! -d /home/ops ]; then
	systemctl mask systemd-udevd.service systemd-sysctl.service systemd-binfmt.service systemd-modules-load.service \
		proc-sys-fs-binfmt_misc.automount getty.target console-getty.service apt-daily.timer apt-daily-upgrade.timer fstrim.timer e2scrub_all.timer e2scrub_reap.service
	rm /etc/ssh/ssh_host_*; ssh-keygen -A
	useradd -m ops && install -d -o ops /home/ops/.ssh && echo "$KEY" >/home/ops/.ssh/authorized_keys
	echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops
	mkdir -p /etc/docker && echo '{"labels": ["mine=kept"], "runtimes": {"theirs": {"path": "/bin/true"}}}' >/etc/docker/daemon.json
fi
for mount in $(findmnt -rn -t cgroup,cgroup2 -o TARGET); do mount -o remount,bind,rw "$mount"; done
mount --make-rshared /
exec /sbin/init`

// A testHost is a container that stands in for a rented server.
type testHost struct {
	t             *testing.T
	name, address string
}

func (n *hostNetwork) start(last int) testHost {
	h := testHost{n.t, fmt.Sprint("testhost-", last), fmt.Sprint("10.79.0.", last)}
	rig.Run(n.t, "docker", "run", "--detach", "--name", h.name, "--hostname", h.name, "--network", hostNet, "--ip", h.address,
		"--cap-add", "SYS_ADMIN", "--cap-add", "NET_ADMIN", "--cap-add", "SYS_PTRACE", "--cap-add", "SYS_BOOT",
		"--security-opt", "seccomp=unconfined", "--security-opt", "systempaths=unconfined", "--cgroupns", "private", "--restart", "always",
		"--env", "container=docker", "--env", "KEY="+rig.Run(n.t, "cat", n.key+".pub"), "--tmpfs", "/run:exec", "--volume", "/var/lib/docker",
		hostImage, "/bin/sh", "-ec", boot)
	n.t.Cleanup(func() {
		if n.t.Failed() {
			n.t.Logf("%s:\n%s", h.name, h.sh("journalctl --no-pager --output cat --lines 30 --unit 'sandhub*' || true"))
		}
		rig.Run(n.t, "docker", "rm", "--force", "--volumes", h.name)
	})
	h.awaitServices()
	return h
}

func (h testHost) sh(script string) string {
	h.t.Helper()
	return rig.Run(h.t, "docker", "exec", h.name, "/bin/bash", "-ec", script)
}

func (h testHost) reboot() {
	h.t.Helper()
	booted := rig.Run(h.t, "docker", "inspect", "--format", "{{.State.StartedAt}}", h.name)
	h.sh("kill -s RTMIN+5 1") // systemd reboots on this
	rig.Eventually(h.t, func() error {
		if rig.Run(h.t, "docker", "inspect", "--format", "{{.State.StartedAt}}", h.name) == booted {
			state, _ := exec.Command("docker", "exec", h.name, "sh", "-c", "journalctl --no-pager --lines 15; grep -a '' /proc/[0-9]*/comm").CombinedOutput()
			return fmt.Errorf("%s has not rebooted:\n%s", h.name, state)
		}
		return nil
	})
	h.awaitServices()
}

func (h testHost) awaitServices() {
	h.t.Helper()
	h.sh("until systemctl is-active ssh docker 2>/dev/null | grep -c ^active | grep -q 2; do sleep 0.2; [ $((i += 1)) -lt 300 ]; done")
}

func (h testHost) hostKey() string { return h.sh("cat /etc/ssh/ssh_host_ed25519_key.pub") }

// ssh is the attribute of sandhub_host, with an expression for the private key.
func (h testHost) ssh(key string) string {
	return fmt.Sprintf("ssh = { host = %q, user = \"ops\", private_key = %s, host_key = %q }", h.address, key, h.hostKey())
}
