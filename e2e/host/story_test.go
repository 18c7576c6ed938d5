//go:build e2e && vm

package host

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestKata(t *testing.T) {
	bootBareServer(t)
	d := newDeployment(t, "kata")
	d.apply(t, "Now: install Kata", "Now: start D-Bus", "PASS  vm")
	d.serveARoom(t)
	t.Run("runner", func(t *testing.T) { runRunnerTests(t, "kata", hostileTests+"|^TestVM") })
	t.Run("destroy", d.destroy)
}

func TestGVisor(t *testing.T) {
	bootBareServer(t)
	install(t, "runsc") // Debian's, which starts nothing on this kernel
	d := newDeployment(t, "gvisor")
	d.apply(t, "Now: install gVisor")
	d.serveARoom(t)
	t.Run("dry run", testADryRunNamesTheRestarts)
	t.Run("runner", func(t *testing.T) { runRunnerTests(t, "gvisor", hostileTests+"|LeavesNoProcess") })
	t.Run("runner under runc", func(t *testing.T) { runRunnerTests(t, "runc", "^TestNetwork$|^TestLimitsAreInTheCgroup$|Vsock") })
	t.Run("destroy", d.destroy)
}

func (d *deployment) apply(t *testing.T, want ...string) {
	d.terraform(t, "apply", "-auto-approve")
	t.Log(d.said(), sh(t, `docker info --format 'Docker {{.ServerVersion}}, cgroup v{{.CgroupVersion}}, {{.Driver}}'; uname -r`))
	expectText(t, d.said(), want...)
	expectText(t, d.said(), "Now: install Docker", "Now: give Docker storage", "Now: pull the image python:3.13",
		"PASS  kernel", "PASS  network", "PASS  ownership", "PASS  idle", "PASS  limits")
	d.terraform(t, "plan", "-detailed-exitcode")
}

// serveARoom follows one participant, so each part needs the one before.
func (d *deployment) serveARoom(t *testing.T) {
	t.Run("room", func(t *testing.T) {
		ada := rig.Chromium(t, chromedp.IgnoreCertErrors)
		ada.Join(d.terraform(t, "output", "-raw", "join_url"), d.terraform(t, "output", "-raw", "key"))
		ada.Shell(`python3 -c 'print(6 * 7, "from Python")'`, "42 from Python")
		ada.Shell(`echo "rows=$(stty size | cut -d' ' -f1)."`, "rows="+ada.Eval(`document.querySelector(".xterm-rows").children.length`)+".")
		ada.Shell(fmt.Sprintf(`[ "$(uname -r)" = %s ] || echo another "kernel: $(uname -r)"`, sh(t, "uname -r")), "another kernel: ")
		ada.CheckLayout(d.class + "-terminal")

		d.override(t, "smaller", "resource \"sandhub_profile\" \"lab\" {\ncpu = \"750m\"\nmemory = \"512Mi\"\n}")
		expectText(t, d.terraform(t, "apply", "-auto-approve"), "1 changed")
		ada.Open(hubURL + "/hub/home")
		ada.Await("After a restart")
		ada.Click("#restart")
		ada.Shell("echo $((6 * 7)) again", "42 again")
		if now := d.seat(t); now.Drift != nil {
			t.Errorf("after the restart: %+v", now)
		}
		expectText(t, sh(t, `docker inspect --format '{{.HostConfig.Memory}}' $(docker ps -q)`), map[string]string{"kata": "905969664", "gvisor": "536870912"}[d.class])

		d.runACell(t)

		// A kernel does not end on SIGTERM. systemd says so when it has had to kill.
		reboot(t)
		shutdown := sh(t, `journalctl --boot -1 --no-pager --identifier systemd | grep -e 'timed out' -e 'Shutting down' || true`)
		if !strings.Contains(shutdown, "Shutting down") || strings.Contains(shutdown, "timed out") {
			t.Errorf("the shutdown was held up, or is not in the journal:\n%s", shutdown)
		}
		rig.Eventually(t, func() error { _, err := d.hub.Capacity(t.Context()); return err })
		rig.Eventually(t, func() error {
			if s := d.seat(t); s.State != api.StateEnded {
				return fmt.Errorf("the sandbox is still %s", s.State)
			}
			return nil
		})
		if reason := d.seat(t).Reason; reason.Cause != "node-restarted" {
			t.Fatalf("the sandbox ended with %+v", reason)
		}
		ada.Open(hubURL + "/hub/home")
		ada.Await("The machine that it ran on was restarted.")
		ada.CheckLayout(d.class + "-restarted")
		ada.Click("#restart")
		ada.Shell("echo $((6 * 7)) after the boot", "42 after the boot")
		d.terraform(t, "plan", "-detailed-exitcode")
	})
}

func (d *deployment) seat(t *testing.T) api.Sandbox {
	t.Helper()
	all, err := d.hub.Sandboxes(t.Context())
	for _, s := range all {
		if s.Workshop == "intro" {
			return s
		}
	}
	t.Fatalf("no seat in %+v: %v", all, err)
	return api.Sandbox{}
}

func (d *deployment) runACell(t *testing.T) {
	issued, err := d.hub.CreateToken(t.Context(), api.TokenSpec{User: "ada"})
	if err != nil {
		t.Fatal(err)
	}
	user := *d.hub
	user.Token = issued.Secret
	if _, err := user.PutNotebook(t.Context(), "first", api.NotebookSpec{Profile: new("lab")}); err != nil {
		t.Fatal(err)
	}
	expectText(t, rig.Cell(t, &user, "first", "x = 41; x + 1"), "42")
}

func testADryRunNamesTheRestarts(t *testing.T) {
	said := sh(t, `printf 'url = "`+hubURL+`"\nrunner "nomad" { runtime_class = "gvisor" }' >hub.hcl
		sandhub host setup --config hub.hcl --runtimes kata --dry-run`)
	expectText(t, said, "Would install Kata", "Would restart docker.service", "Would restart sandhub-nomad.service", "Would restart sandhub-node.service")
}

func (d *deployment) destroy(t *testing.T) {
	d.terraform(t, "destroy", "-auto-approve")
	left := sh(t, `find /etc/sandhub /etc/systemd/system/*sandhub* /etc/apt/*/sandhub* /usr/local/bin/* /opt/* /var/lib/sandhub[-_]* /usr/bin/dockerd -prune 2>/dev/null || true
		grep -e sandhub -e kata /proc/mounts /etc/docker/daemon.json || true
		ip -br link | grep sandhub || true
		pgrep -l 'sandhub|nomad|docker|containerd|qemu|virtiofsd|runsc|^exe' || true
		systemctl --failed --no-legend`)
	if left = strings.TrimSpace(left); left != "" {
		t.Errorf("left on the server:\n%s", left)
	}
}
