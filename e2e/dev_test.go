//go:build e2e

package e2e

import (
	"regexp"
	"syscall"
	"testing"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestDevPrintsAKeyThatLeadsToATerminal(t *testing.T) {
	hub := rig.Dev(t, []string{"SANDHUB_WORKSHOP_KEY=", "PRIVATE=leaked"})
	hub.AwaitOutput("API token")
	printed := regexp.MustCompile(`URL: +(\S+)\s+Workshop key: +(\S+)`).FindStringSubmatch(hub.Output())
	tab := rig.Chromium(t)
	tab.Join(printed[1], printed[2])
	tab.Shell(`echo "[$PRIVATE$((6*7))]"`, "[42]")
	tab.CheckLayout("terminal")
	tab.Shell("exit", "The shell has exited")
}

func TestDevRunsAnyAppAndSurvivesBeingKilled(t *testing.T) {
	site := rig.WriteFile(t, "index.html", "my app")
	hub := rig.Dev(t, rig.Secrets, "--data-dir", t.TempDir(), "--strip-prefix", "--",
		"sh", "-c", `cp "$0" . && echo $$ >pid && exec busybox httpd -f -p 127.0.0.1:{port}`, site)
	b := hub.Browser()
	b.Login(hubtest.Key)
	b.Await().Expect(t, 200, "my app")
	pid := b.Open(b.Prefix + "pid").Body

	hub.Stop(syscall.SIGKILL)
	hub.Resume()
	hub.AwaitHealth()
	b.Open(b.Prefix+"pid").Expect(t, 200, pid)
	hub.StopSandboxes()
}
