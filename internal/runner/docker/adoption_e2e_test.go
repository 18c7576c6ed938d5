//go:build e2e

package docker

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestWhatHappensWhileTheAgentIsAwayIsFoundOut(t *testing.T) {
	m := newMachine(t, "")
	h := m.hub(newID())
	lives, removed := h.run(newSpec(64)), h.run(newSpec(64))
	exits := h.run(newSpec(64, "sh", "-c", "until [ -e cue ]; do sleep 0.05; done; echo farewell; exit 7"))
	h.sh(lives, "echo kept >mark")

	m.agent.Stop(syscall.SIGKILL)
	rig.Run(t, "docker", "rm", "--force", h.prefix+removed)
	rig.Run(t, "docker", "exec", "--detach", h.prefix+exits, "touch", "cue")
	rig.Run(t, "docker", "wait", h.prefix+exits)
	m.agent.Resume()

	expectFailure(t, h.await(removed, sandbox.Ended).Failure, sandbox.Lost, "removed")
	if got := h.await(exits, sandbox.Ended).Failure; got.ExitCode != 7 || got.Output != "farewell\n" {
		t.Errorf("got %#v", got)
	}
	if got := h.sh(lives, "cat mark"); got != "kept" {
		t.Errorf("got %q", got)
	}
	rig.Run(t, "docker", "kill", h.prefix+lives)
	expectFailure(t, h.await(lives, sandbox.Ended).Failure, sandbox.Lost, "someone other than the hub")
}

func TestStartsThatTheAgentDiesOverRunOnceEach(t *testing.T) {
	m := newMachine(t, "")
	h := m.hub(newID())
	var ids []string
	for range 6 {
		ids = append(ids, h.start(newSpec(64, "sh", "-c", "echo ran; sleep 600")))
	}
	m.agent.Stop(syscall.SIGKILL)
	m.agent.Resume()
	for _, id := range ids {
		h.await(id, sandbox.Running)
		rig.Eventually(t, func() error {
			if output, err := h.Output(t.Context(), id); string(output) != "ran\n" {
				return fmt.Errorf("got %q, %w", output, err)
			}
			return nil
		})
	}
	var stopping sync.WaitGroup
	for _, id := range ids {
		stopping.Go(func() { _ = h.Stop(t.Context(), id) })
	}
	if stopping.Wait(); h.containers() != "" {
		t.Errorf("left: %s", h.containers())
	}
}

func TestARestartOfDockerEndsSandboxesAsLostAndFreesTheirRoom(t *testing.T) {
	h := newMachine(t, `total_memory = "64Mi"`).hub(newID())
	first := h.run(newSpec(64))
	next := h.start(newSpec(64))
	h.await(next, sandbox.Blocked)
	testbed := rig.Path("e2e/testbed")
	t.Cleanup(func() { rig.Run(t, testbed, "resume", "docker") })
	rig.Run(t, testbed, "halt", "docker")
	expectFailure(t, h.await(first, sandbox.Ended).Failure, sandbox.Lost, "Docker stopped")
	if err := h.Stop(t.Context(), first); err == nil || !strings.Contains(err.Error(), "Docker does not answer") {
		t.Errorf("a stop without Docker: %v", err)
	}
	rig.Run(t, testbed, "resume", "docker")
	h.stop(first)
	h.await(next, sandbox.Running)
}
