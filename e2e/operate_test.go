//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestAnOperatorSeesEntersAndStopsASandboxFromAShell(t *testing.T) {
	hub := rig.OnNomad(t, fmt.Sprintf(`
		admins = ["ada"]
		profile "lab" {
		  image       = %q
		  cpu_reserve = "50m"
		  memory      = "128Mi"
		  app         = { command = ["sh", "-c", "echo first; serve :{port} /www & until [ -e cue ]; do sleep 0.1; done; echo second; exec sleep 3600"], strip_prefix = true }
		}
		profile "absent" { image = "localhost/absent:1" }
		workshop "intro" { profiles = ["lab"] }`, rig.Image))
	env := []string{"SANDHUB_ENDPOINT=" + hub.URL, "SANDHUB_API_TOKEN=" + hubtest.Token}
	sandhub := func(status int, input string, args ...string) string {
		t.Helper()
		cmd := exec.Command(rig.Path("bin/sandhub"), args...)
		cmd.Env, cmd.Stdin = append(os.Environ(), env...), strings.NewReader(input)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status {
			t.Errorf("sandhub %q exited with %d: %s", args, cmd.ProcessState.ExitCode(), out)
		}
		return string(out)
	}
	b := hub.Browser()
	b.Login(hubtest.Key)
	b.Await()
	seat, id := b.Seat(), hub.Sandboxes()[0].ID

	expectText(t, sandhub(0, "", "ls"), id, seat, "intro", "running")
	expectText(t, sandhub(0, "", "ls", "--json"), `"owner":"`+seat)
	expectText(t, sandhub(0, "", "nodes"), "ready", "gvisor", "localhost/absent:1", "128MiB/")
	expectText(t, sandhub(1, "", "logs", "nobody"), "no seat")
	expectText(t, sandhub(7, "piped\n", "exec", "-i", " "+strings.ToUpper(seat), "--", "sh", "-c", "cat; exit 7"), "piped")
	expectText(t, sandhub(0, "", "exec", "-t", id[:6], "--", "stty", "size"), "24 80")
	following := rig.Start(t, env, rig.Path("bin/sandhub"), "logs", "-f", seat)
	following.AwaitOutput("first\n")
	sandhub(0, "", "exec", seat, "--", "touch", "cue")
	following.AwaitOutput("second\n")

	// The agent is away when a job ends, for longer than the runner waits for it.
	job, err := hub.API.SubmitJob(t.Context(), api.JobSpec{Profile: "lab", Command: []string{"sh", "-c", "echo begun; sleep 5; echo done"}})
	if err != nil {
		t.Fatal(err)
	}
	rig.Eventually(t, func() error {
		if job, _ = hub.API.Job(t.Context(), job.ID, 0); job.State != api.StateRunning || !strings.Contains(sandhub(0, "", "logs", job.ID), "begun") {
			return fmt.Errorf("the job is %s", job.State)
		}
		return nil
	})
	hub.Agent.Stop(syscall.SIGKILL)
	back := time.After(45 * time.Second)
	expectText(t, sandhub(0, "", "nodes"), "no-agent", "cannot be reached")
	tab := rig.Chromium(t)
	loginAsAdmin(tab, hub.URL)
	tab.Await("takes no sandboxes")
	tab.CheckLayout("admin-nodes")
	tab.Press("#door-intro")
	tab.Await("1 has a seat")
	tab.Click("#lock")
	tab.Await("Locked.")
	tab.CheckLayout("admin-door")
	<-back
	hub.Agent.Resume()
	if job, err = hub.API.Job(t.Context(), job.ID, time.Minute); err != nil || job.Output != "begun\ndone\n" || job.Reason.Unsaved != "" {
		t.Errorf("got %+v, %v", job, err)
	}

	expectText(t, sandhub(0, "", "stop", seat), id)
	expectText(t, sandhub(0, "", "ls", "-a"), "ended (stopped)")
	if got := following.Output(); got != "first\nsecond\n" {
		t.Errorf("following gave %q", got)
	}
}

func TestPromtoolAcceptsTheAlertRules(t *testing.T) {
	promtool := filepath.Join(os.Getenv("TESTBED_TOOLS"), "promtool/usr/bin/promtool")
	expectText(t, rig.Run(t, promtool, "check", "rules", rig.Path("examples/prometheus/alerts.yml")), "SUCCESS")
}
