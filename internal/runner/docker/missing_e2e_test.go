//go:build e2e

package docker

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestWhatIsMissingIsNamedWithItsFixAndLeavesNoContainer(t *testing.T) {
	h := newMachine(t, `total_memory = "1Gi"`).hub(newID())
	for words, c := range map[string]struct {
		change func(*sandbox.Spec)
		cause  sandbox.Cause
	}{
		`register one as "kata"`:        {func(s *sandbox.Spec) { s.RuntimeClass = "kata" }, sandbox.NoNode},
		"load it with `docker load`":    {func(s *sandbox.Spec) { s.Image = "127.0.0.1:1/absent:1" }, sandbox.NoImage},
		"make the profile smaller":      {func(s *sandbox.Spec) { s.Limits.MemoryBytes = 2 << 30 }, sandbox.TooBig},
		"take gpu out of the profile":   {func(s *sandbox.Spec) { s.RuntimeClass, s.GPU = "gvisor", true }, sandbox.NoNode},
		"the profile and the node":      {func(s *sandbox.Spec) { s.Spot = true }, sandbox.NoNode},
		"behind sandhub's wrapper":      {func(s *sandbox.Spec) { s.RuntimeClass, s.Limits.DiskBandwidth = "gvisor", 1<<20 }, sandbox.NoNode},
		"Give the profile's app one":    {func(s *sandbox.Spec) { s.Port = 80 }, sandbox.StartFailed},
		"lower-case letters and digits": {func(s *sandbox.Spec) { s.ID = "../x" }, sandbox.StartFailed},
	} {
		spec := newSpec(64)
		c.change(&spec)
		expectFailure(t, h.Start(t.Context(), spec), c.cause, words)
	}
	if ids, err := h.List(t.Context()); len(ids) > 0 || err != nil {
		t.Errorf("got %q, %v", ids, err)
	}
	expectFailure(t, h.await(h.start(newSpec(64, "no-such-command")), sandbox.Ended).Failure, sandbox.StartFailed, "no-such-command")
	if left := h.containers(); left != "" {
		t.Errorf("left: %s", left)
	}
}

func TestAMissingDaemonOrAgentIsNamedWithItsFix(t *testing.T) {
	m := newMachine(t, "", "DOCKER_HOST=unix://"+t.TempDir()+"/absent.sock")
	m.agent.AwaitOutput("start it, or give the node agent its address in DOCKER_HOST")
	h := m.hub(newID())
	expect := func(state sandbox.NodeState, words string) {
		t.Helper()
		nodes, err := h.Nodes(t.Context(), nil)
		if err != nil || nodes[0].State != state || !strings.Contains(nodes[0].Problem, words) {
			t.Errorf("got %+v, %v", nodes, err)
		}
		if err := h.Start(t.Context(), newSpec(64)); !strings.Contains(fmt.Sprint(err), words) {
			t.Errorf("got %v", err)
		}
	}
	expect(sandbox.NodeNoDocker, "DOCKER_HOST")
	m.agent.Stop(syscall.SIGTERM)
	expect(sandbox.NodeNoAgent, "check that `sandhub-node` runs")
}

func TestAnAgentWithoutItsRightsSaysWhichItNeeds(t *testing.T) {
	file := rig.WriteFile(t, "hub.hcl", fmt.Sprintf("runner \"docker\" {}\nnode { socket = %q }", rig.Testbed(t)+"/weak.sock"))
	for _, lacking := range []string{"NET_ADMIN", "NET_BIND_SERVICE", "SYS_ADMIN"} {
		out, err := exec.Command("timeout", "60", "setpriv", "--bounding-set", "-"+strings.ToLower(lacking), rig.Path("bin/sandhub-node"), "node", "--config", file).CombinedOutput()
		if err == nil || !strings.Contains(string(out), lacking) || strings.Count(string(out), "\n") != 1 {
			t.Errorf("without %s: got %s, %v", lacking, out, err)
		}
	}
}
