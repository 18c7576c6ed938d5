//go:build e2e && vm

// Package host tests set-up and the runtimes on the server of e2e/vm: make e2e-host.
package host

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func init() { rig.Patience = 15 * time.Minute }

// vmFile fails outside the server's namespace, so that no test reaches a real network.
func vmFile(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("VM_DIR")
	own, errOwn := os.Stat("/proc/self/ns/net")
	want, errWant := os.Stat("/run/netns/" + filepath.Base(dir))
	if errOwn != nil || errWant != nil || !os.SameFile(own, want) {
		t.Fatal("this needs the server of e2e/vm: use make e2e-host")
	}
	return filepath.Join(dir, name)
}

func bootBareServer(t *testing.T) {
	rig.Run(t, rig.Path("e2e/vm"), "up")
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := onServer("journalctl --no-pager --output short --lines 60 --priority info --unit 'sandhub*' --unit docker").CombinedOutput()
			t.Logf("the server's log ends:\n%s", log)
		}
	})
}

func onServer(script string) *exec.Cmd {
	return exec.Command(rig.Path("e2e/vm"), "ssh", "set -e; "+script)
}

// sh runs a script on the server, as root.
func sh(t *testing.T, script string) string {
	t.Helper()
	return feed(t, nil, script)
}

func feed(t *testing.T, input io.Reader, script string) string {
	t.Helper()
	var problems bytes.Buffer
	cmd := onServer(script)
	cmd.Stdin, cmd.Stderr = input, &problems
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, out, &problems)
	}
	return strings.TrimSpace(string(out))
}

// feedFile gives a script a local file as its input.
func feedFile(t *testing.T, path, script string) {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	feed(t, file, script)
}

func install(t *testing.T, packages string) {
	t.Helper()
	sh(t, "apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "+packages)
}

func reboot(t *testing.T) {
	t.Helper()
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := sh(t, bootID+"; systemd-run --quiet --on-active=1 --timer-property=AccuracySec=100ms systemctl reboot")
	rig.Eventually(t, func() error {
		time.Sleep(5 * time.Second)
		return onServer(`test "$(` + bootID + `)" != ` + before).Run()
	})
	rig.Run(t, rig.Path("e2e/vm"), "await")
}

func expectText(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in %.4000s", part, got)
		}
	}
}
