//go:build e2e

package nomad

import (
	"errors"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
)

func TestHopelessStartFailsAtOnceAndLeavesNoJob(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*sandbox.Spec)
		cause  sandbox.Cause
		detail string
	}{
		"absent image":    {func(s *sandbox.Spec) { s.Image = "127.0.0.1:1/absent:1" }, sandbox.NoImage, "127.0.0.1:1/absent:1"},
		"bad image name":  {func(s *sandbox.Spec) { s.Image = "../../info" }, sandbox.NoImage, "not the name of an image"},
		"Kata by default": {func(s *sandbox.Spec) { s.RuntimeClass = "" }, sandbox.NoNode, "sandhub-kata"},
		"runc":            {func(s *sandbox.Spec) { s.RuntimeClass = "runc" }, sandbox.StartFailed, "allow_shared_kernel"},
		"too much memory": {func(s *sandbox.Spec) { s.Limits.MemoryBytes = 1 << 50 }, sandbox.TooBig, "memory"},
		"too much CPU":    {func(s *sandbox.Spec) { s.Limits.MilliCPUReserve = 9_000_000 }, sandbox.TooBig, "9000000m"},
		"no GPU":          {func(s *sandbox.Spec) { s.GPU = true }, sandbox.NoNode, "has a GPU"},
		"no spot node":    {func(s *sandbox.Spec) { s.Spot = true }, sandbox.NoNode, "marked as spot"},
		"no command":      {func(s *sandbox.Spec) { s.Port = 8100 }, sandbox.StartFailed, "has no command"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHub(t)
			h.cfg.AllowSharedKernel = false
			spec := nodetest.Spec("gvisor")
			test.change(&spec)
			err := h.Start(t.Context(), spec)
			if failure, ok := errors.AsType[*sandbox.Failure](err); !ok || failure.Cause != test.cause || !strings.Contains(failure.Detail, test.detail) {
				t.Errorf("got %#v, want the cause %s and a mention of %q", err, test.cause, test.detail)
			}
			if jobs, _, err := h.listJobs(t.Context()); len(jobs) > 0 || err != nil {
				t.Errorf("the jobs are %v, %v; want none", jobs, err)
			}
		})
	}
}

func TestReplacementIsNotTheSandbox(t *testing.T) {
	h := newHub(t)
	id := h.Run(nodetest.Spec("runc"))
	_, alloc, err := h.locate(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	nodetest.Host(t, "nomad", "alloc", "stop", "-detach", alloc)
	for _, hub := range []*testHub{h, openHub(t, h.HubID)} {
		if failure := hub.Await(id, sandbox.Ended).Failure; failure.Cause != sandbox.Lost {
			t.Errorf("got %#v, want it lost", failure)
		}
		if _, err := hub.Stats(t.Context(), id); !errors.Is(err, sandbox.ErrNotRunning) {
			t.Errorf("Stats: %v, want ErrNotRunning", err)
		}
	}
	if job, _, err := h.nomad.Jobs().Info(h.jobID(id), nil); err != nil || !*job.Stop {
		t.Errorf("the job goes on (%v)", err)
	}
}

func TestJobPurgedByHandIsLost(t *testing.T) {
	h := newHub(t)
	id := h.Run(nodetest.Spec("runc"))
	nodetest.Host(t, "nomad", "job", "stop", "-purge", "-detach", h.jobID(id))
	if failure := h.Await(id, sandbox.Ended).Failure; failure.Cause != sandbox.Lost {
		t.Errorf("got %#v, want it lost", failure)
	}
}

func TestJobCanBeSubmittedAgainUnderAnotherID(t *testing.T) {
	h := newHub(t)
	job, _, err := h.nomad.Jobs().Info(h.jobID(h.Run(nodetest.Spec("runc"))), nil)
	if err != nil {
		t.Fatal(err)
	}
	twin := nodetest.NewID()
	t.Cleanup(func() { h.Remove(twin) })
	job.ID, job.Name = new(h.jobID(twin)), new(h.jobID(twin))
	if _, _, err := h.nomad.Jobs().Register(job, nil); err != nil {
		t.Fatal(err)
	}
	h.Await(twin, sandbox.Running)
	if h.Container(twin) == "" {
		t.Error("no container carries the new id")
	}
}

func TestOutputWaitsForTheAgent(t *testing.T) {
	h := newHub(t)
	id := h.Run(nodetest.Spec("runc", "sh", "-c", "echo result; until [ -e /tmp/end ]; do sleep 0.05; done"))
	agent.Stop()
	nodetest.Host(t, "docker", "exec", "--detach", h.Container(id), "touch", "/tmp/end")
	nodetest.Eventually(t, "Nomad to tell of the end", func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.sandboxes[id].ended
	})
	agent.Resume(t)
	if failure := h.Await(id, sandbox.Ended).Failure; failure.Cause != sandbox.Exited || failure.Output != "result\n" {
		t.Errorf("got %#v, want its output", failure)
	}
}

func TestAContainerThatComesAfterItsStopIsRemovedByTheNextAgent(t *testing.T) {
	h := newHub(t)
	nodes, err := h.knownNodes(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	alloc := &api.AllocationListStub{ID: nodetest.NewID(), NodeID: nodes[0].id, ClientStatus: api.AllocClientStatusPending}
	if err := h.removeContainer(t.Context(), alloc); err != nil {
		t.Fatal(err)
	}
	agent.Stop()
	id := nodetest.NewID()
	nodetest.Host(t, "docker", "create", "--label", "sandhub.job="+h.jobID(id), "--label", "com.hashicorp.nomad.alloc_id="+alloc.ID, "testbed/busybox:1", "true")
	agent.Resume(t)
	nodetest.Eventually(t, "the container to go", func() bool { return h.Container(id) == "" })
}
