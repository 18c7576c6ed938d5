//go:build e2e

package nomad

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/sandbox"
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
			spec := baseSpec("gvisor")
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
	id := h.run(baseSpec("runc"))
	_, alloc, err := h.locate(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	host(t, "nomad", "alloc", "stop", "-detach", alloc)
	for _, hub := range []*testHub{h, openHub(t, h.hubID)} {
		if failure := hub.await(id, sandbox.Ended).Failure; failure.Cause != sandbox.Lost {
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
	id := h.run(baseSpec("runc"))
	host(t, "nomad", "job", "stop", "-purge", "-detach", h.jobID(id))
	if failure := h.await(id, sandbox.Ended).Failure; failure.Cause != sandbox.Lost {
		t.Errorf("got %#v, want it lost", failure)
	}
}

func TestJobCanBeSubmittedAgainUnderAnotherID(t *testing.T) {
	h := newHub(t)
	job, _, err := h.nomad.Jobs().Info(h.jobID(h.run(baseSpec("runc"))), nil)
	if err != nil {
		t.Fatal(err)
	}
	twin := newID()
	t.Cleanup(func() { h.stop(twin) })
	job.ID, job.Name = new(h.jobID(twin)), new(h.jobID(twin))
	if _, _, err := h.nomad.Jobs().Register(job, nil); err != nil {
		t.Fatal(err)
	}
	h.await(twin, sandbox.Running)
	if h.container(twin) == "" {
		t.Error("no container carries the new id")
	}
}

func TestSandboxesOutliveTheAgent(t *testing.T) {
	h := newHub(t)
	id := h.run(baseSpec("runc"))
	stopAgent()
	err := h.Start(t.Context(), baseSpec("runc"))
	if _, hopeless := errors.AsType[*sandbox.Failure](err); err == nil || hopeless {
		t.Errorf("Start with no agent: %#v, want an error that is worth a retry", err)
	}
	if err := startAgent(); err != nil {
		t.Fatal(err)
	}
	h.want(id, "echo alive", "alive")
}

func TestOutputWaitsForTheAgent(t *testing.T) {
	h := newHub(t)
	id := h.run(baseSpec("runc", "sh", "-c", "echo result; until [ -e /tmp/end ]; do sleep 0.05; done"))
	stopAgent()
	host(t, "docker", "exec", "--detach", h.container(id), "touch", "/tmp/end")
	eventually(t, "Nomad to tell of the end", func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.sandboxes[id].ended
	})
	if err := startAgent(); err != nil {
		t.Fatal(err)
	}
	if failure := h.await(id, sandbox.Ended).Failure; failure.Cause != sandbox.Exited || failure.Output != "result\n" {
		t.Errorf("got %#v, want its output", failure)
	}
}

func TestAnExitThatDockerAskedForIsNoSuccess(t *testing.T) {
	h := newHub(t)
	id := h.run(baseSpec("runc", "sh", "-c", "trap 'exit 0' TERM; touch /tmp/trapped; while sleep 0.05; do :; done"))
	h.sh(id, "until [ -e /tmp/trapped ]; do sleep 0.05; done")
	host(t, "docker", "stop", h.container(id))
	if failure := h.await(id, sandbox.Ended).Failure; failure.Cause != sandbox.Lost || !strings.Contains(failure.Detail, "Docker") {
		t.Errorf("got %#v, want it lost to Docker", failure)
	}
}

func TestAContainerThatComesAfterItsStopIsRemovedByTheNextAgent(t *testing.T) {
	h := newHub(t)
	nodes, err := h.knownNodes(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	alloc := &api.AllocationListStub{ID: newID(), NodeID: nodes[0].id, ClientStatus: api.AllocClientStatusPending}
	if err := h.removeContainer(t.Context(), alloc); err != nil {
		t.Fatal(err)
	}
	stopAgent()
	id := newID()
	host(t, "docker", "create", "--label", "sandhub.job="+h.jobID(id), "--label", "com.hashicorp.nomad.alloc_id="+alloc.ID, "testbed/busybox:1", "true")
	if err := startAgent(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the container to go", func() bool { return h.container(id) == "" })
}

func TestConcurrentStartsOfOneIDMakeOneSandbox(t *testing.T) {
	h := newHub(t)
	spec := baseSpec("runc")
	var starts sync.WaitGroup
	for range 8 {
		starts.Go(func() {
			if err := h.Start(t.Context(), spec); err != nil {
				t.Error(err)
			}
		})
	}
	starts.Wait()
	if containers := strings.Fields(h.container(h.run(spec))); len(containers) != 1 {
		t.Errorf("the containers are %q", containers)
	}
}

func TestExecEndsWhenItsCallerLeaves(t *testing.T) {
	eachRuntime(t, func(t *testing.T, class string) {
		h := newHub(t)
		id := h.run(baseSpec(class))
		sleeping := func() bool { _, found := h.try(id, "pidof sleep"); return found }
		for _, cmd := range []sandbox.Command{
			{Args: []string{"sh", "-c", "sleep 3600; :"}, Terminal: &sandbox.Terminal{Size: sandbox.Size{Cols: 80, Rows: 24}}},
			{Args: []string{"sh", "-c", "trap '' HUP; sleep 3600; :"}, Stdin: io.LimitReader(zeros{}, 1<<30)},
		} {
			ctx, leave := context.WithCancel(t.Context())
			go func() { _, _ = h.Exec(ctx, id, cmd) }()
			eventually(t, "the command to start", sleeping)
			leave()
			eventually(t, "the command to end", func() bool { return !sleeping() })
		}
	})
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestIdleSandboxReapsOrphans(t *testing.T) {
	eachRuntime(t, func(t *testing.T, class string) {
		h := newHub(t)
		id := h.run(baseSpec(class))
		orphan := h.sh(id, "sleep 3600 >/dev/null 2>&1 & echo $!")
		h.sh(id, "kill "+orphan)
		eventually(t, "the orphan to go", func() bool { _, gone := h.try(id, "[ ! -e /proc/"+orphan+"/stat ]"); return gone })
	})
}

func TestIdleSandboxEndsOnSIGTERMButNotOnItsOwners(t *testing.T) {
	eachRuntime(t, func(t *testing.T, class string) {
		h := newHub(t)
		id := h.run(baseSpec(class))
		eventually(t, "its trap to be set", func() bool { return strings.Count(h.sh(id, "ps"), "kill -STOP") == 2 })
		h.want(id, "id -u; pwd; kill 1 2>/dev/null || echo refused", "1000\n/home/sandbox\nrefused")
		host(t, "docker", "kill", "--signal", "TERM", h.container(id))
		h.await(id, sandbox.Ended)
	})
}
