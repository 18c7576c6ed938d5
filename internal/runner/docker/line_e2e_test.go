//go:build e2e

package docker

import (
	"slices"
	"syscall"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
)

func TestWhenMemoryRunsOutSandboxesWaitAndPeopleComeFirst(t *testing.T) {
	m := newMachine(t, `total_memory = "150Mi"`)
	h, other := m.hub(newID()), m.hub(newID())
	expectRoom := func(want sandbox.Room) {
		t.Helper()
		if got, err := h.Room(t.Context(), newSpec(64)); got != want || err != nil {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
	}
	expectRoom(sandbox.Room{Total: 2, Free: 2, LimitBy: "memory"})
	foreign, first := other.run(newSpec(64)), h.run(newSpec(64, "sh", "-c", "until [ -e cue ]; do sleep 0.05; done"))
	expectRoom(sandbox.Room{Total: 1, LimitBy: "memory"})

	job := newSpec(64)
	job.Background = true
	h.start(job)
	left, person, later := h.start(newSpec(64)), h.start(newSpec(64)), h.start(newSpec(64))
	if got := h.await(person, sandbox.Blocked); got.Lacking != "memory" {
		t.Errorf("got %+v", got)
	}
	if ids, _ := h.List(t.Context()); !slices.Contains(ids, person) {
		t.Errorf("one that waits is not among %q", ids)
	}
	h.stop(left)
	h.stop(h.run(newSpec(16))) // a small one passes

	// A new agent keeps the account. Another hub's stop frees room, and so does an exit.
	m.agent.Stop(syscall.SIGKILL)
	m.agent.Resume()
	other.stop(foreign)
	h.await(person, sandbox.Running)
	h.await(later, sandbox.Blocked)
	_, _ = h.Exec(t.Context(), first, sandbox.Command{Args: []string{"touch", "cue"}})
	h.await(later, sandbox.Running)
	h.await(job.ID, sandbox.Blocked)
	h.stop(person)
	h.await(job.ID, sandbox.Running)

	nodes, err := h.Nodes(t.Context(), []string{"absent:1"})
	if n := nodes[0]; err != nil || n.State != sandbox.NodeReady || n.Sandboxes != 2 || n.MemoryReserved != 128*mebibyte ||
		n.Name != h.status(later).Node || !slices.Equal(n.LacksImages, []string{"absent:1"}) {
		t.Errorf("got %+v, %v", nodes, err)
	}
	if got := h.status(left); got.Phase != sandbox.Blocked {
		t.Errorf("one that was stopped while it waited went on: %+v", got)
	}
}
