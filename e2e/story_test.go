//go:build e2e

// Package e2e tests the built programs with real Nomad, Docker, Terraform and Chromium.
package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestFromTerraformApplyToASandboxInTheBrowser(t *testing.T) {
	hub := rig.OnNomad(t, "")
	terraform := rig.NewTerraform(t, hub.URL, rig.Path("examples/workshop")).Run
	small := []string{"-var", "image=" + rig.Image, "-var", "cpu=0.5", "-var", "memory=128Mi"}
	large := []string{"-var", "image=" + rig.Image, "-var", "cpu=1.5", "-var", "memory=256Mi"}
	terraform(append([]string{"apply", "-auto-approve"}, small...)...)
	terraform(append([]string{"plan", "-detailed-exitcode"}, small...)...)
	joinURL, key := terraform("output", "-raw", "join_url"), terraform("output", "-raw", "key")

	ada := rig.Chromium(t)
	ada.Join(joinURL, key)
	ada.Shell("echo mine >file; echo kernel=$(uname -r).$((6*7))", ".42")
	if host := rig.Run(t, "uname", "-r"); strings.Contains(ada.Eval("document.body.innerText"), "kernel="+host) {
		t.Errorf("the sandbox has the host's kernel, %s", host)
	}
	first := hub.Sandboxes()[0]
	expectLimits(t, first, "50000", 128<<20)

	eve := rig.Chromium(t)
	eve.Open(hub.URL + "/user/" + first.Owner + "/")
	eve.Await("Workshop key")
	eve.Join(joinURL, key)
	eve.Shell("cat file", "No such file")
	if status := eve.Eval(`fetch("/user/` + first.Owner + `/").then(r => r.status)`); status != "401" {
		t.Errorf("a second browser got %s", status)
	}
	eve.Open(hub.URL + "/hub/logout")
	eve.Await("You have left")

	if out := terraform(append([]string{"apply", "-auto-approve"}, large...)...); !strings.Contains(out, "1 live sandbox") {
		t.Errorf("no warning of drift in: %s", out)
	}
	hub.Stop(syscall.SIGKILL)
	hub.Resume()
	hub.AwaitHealth()
	ada.Open(joinURL)
	ada.Shell("cat file", "mine")
	if drift := hub.Sandboxes()[0].Drift; drift == nil || !strings.Contains(*drift, "memory from 128Mi to 256Mi") {
		t.Errorf("got %+v", hub.Sandboxes())
	}
	expectLimits(t, first, "50000", 128<<20)

	ada.Click("#home")
	ada.Await("memory\t128Mi\t256Mi")
	ada.CheckLayout("home")
	ada.Click("#restart")
	ada.Shell("cat file", "No such file")
	second := hub.Sandboxes()[0]
	if second.Owner != first.Owner || second.Drift != nil {
		t.Errorf("after the restart: %+v", second)
	}
	expectLimits(t, second, "150000", 256<<20)

	terraform(append([]string{"destroy", "-auto-approve"}, large...)...)
	expectGone(t, first, second)
}

// expectLimits reads the sandbox's cgroup, of either version, from the host.
func expectLimits(t *testing.T, s api.Sandbox, quota string, memory int) {
	t.Helper()
	pid := rig.Run(t, "docker", "inspect", "--format", "{{.State.Pid}}", rig.Container(t, s.ID))
	var found []string
	for line := range strings.Lines(rig.Run(t, "cat", "/proc/"+pid+"/cgroup")) {
		parts := strings.Split(strings.TrimSpace(line), ":")
		for _, file := range []string{"cpu.cfs_quota_us", "cpu.max", "memory.limit_in_bytes", "memory.max"} {
			if value, err := os.ReadFile(filepath.Join("/sys/fs/cgroup", parts[1], parts[2], file)); err == nil {
				found = append(found, strings.Fields(string(value))[0])
			}
		}
	}
	if got := fmt.Sprint(found); got != fmt.Sprintf("[%s %d]", quota, memory) && got != fmt.Sprintf("[%d %s]", memory, quota) {
		t.Errorf("the cgroup holds %s, want a quota of %s and %d bytes", got, quota, memory)
	}
}

func expectGone(t *testing.T, sandboxes ...api.Sandbox) {
	t.Helper()
	for _, s := range sandboxes {
		rig.Eventually(t, func() error {
			if strings.Contains(rig.Run(t, "nomad", "job", "status"), s.ID) || rig.Container(t, s.ID) != "" {
				return fmt.Errorf("the job or the container of %s is left", s.ID)
			}
			return nil
		})
	}
}

func TestAStartThatCannotSucceedSaysWhyAndLeavesNothing(t *testing.T) {
	cases := map[string]struct{ fields, page string }{
		"no-image": {`image = "testbed/absent:1"`, "no such image"},
		"no-node":  {`image = "testbed/busybox:1"` + "\n" + `runtime_class = "kata"`, "no node has the runtime"},
		"too-big":  {`image = "testbed/busybox:1"` + "\n" + `memory = "10Ti"`, "bigger than any node"},
		"exited":   {`image = "testbed/busybox:1"` + "\n" + `app = { command = ["sh", "-c", "echo oops; exit 3"] }`, "exited with code 3"},
	}
	var config string
	for name, c := range cases {
		config += fmt.Sprintf("profile %q {\n%s\n}\nworkshop %[1]q {\nkey = %[1]q\nprofiles = [%[1]q]\n}\n", name, c.fields)
	}
	hub := rig.OnNomad(t, config)
	for name, c := range cases {
		b := hub.Browser()
		b.Login(name)
		b.Await().Expect(t, 424, c.page)
	}
	for _, s := range hub.Sandboxes() {
		if s.Reason.Cause != s.Profile {
			t.Errorf("%s ended with %+v", s.Profile, s.Reason)
		}
		expectGone(t, s)
	}
}

func TestThePagesLeadOnByThemselves(t *testing.T) {
	hub := rig.OnNomad(t, fmt.Sprintf(`
		profile "lab" {
		  image = %q
		  %s
		}
		workshop "intro" {
		  profiles = ["lab"]
		  seats    = 1
		}`, rig.Image, rig.WebApp))
	first := hub.Browser()
	first.Login(hubtest.Key)

	tab := rig.Chromium(t)
	tab.Open(hub.URL)
	tab.CheckLayout("login")
	tab.Join(hub.URL, "wrong")
	tab.Await("not the key")
	tab.CheckLayout("login-wrong")
	tab.Join(hub.URL, hubtest.Key)
	tab.Await("1st in line")
	tab.CheckLayout("waiting")
	tab.Eval(`location.hash = "kept"`)
	first.Open("/hub/logout")
	tab.Await("#kept\nhello")

	all := hub.Sandboxes()
	rig.Run(t, "docker", "kill", rig.Container(t, all[len(all)-1].ID))
	tab.Eval(`location.reload()`)
	tab.AwaitScript(`(document.title.includes("not answering") && location.reload(), document.body.innerText)`, "Your sandbox has ended")
	tab.CheckLayout("ended")
	tab.AwaitScript(`document.getElementById("again").action`, "#kept")
	tab.Click("#again button")
	tab.Await("#kept\nhello")

	tab.Open(`data:text/html,<a id="link" href="` + hub.URL + `/hub/logout">a link on another site</a>`)
	tab.Click("#link")
	tab.Await("End your session?")
	tab.CheckLayout("logout")
	tab.Click("button")
	tab.Await("You have left")
}
