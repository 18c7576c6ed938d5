//go:build e2e

package isolation

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
)

func TestSandboxesOutliveTheAgent(t *testing.T) {
	h := newHub(t)
	id := h.Run(nodetest.Spec("runc"))
	agent.Stop()
	err := h.Start(t.Context(), nodetest.Spec("runc"))
	if _, hopeless := errors.AsType[*sandbox.Failure](err); err == nil || hopeless {
		t.Errorf("Start with no agent: %#v, want an error that is worth a retry", err)
	}
	agent.Resume(t)
	h.Want(id, "echo alive", "alive")
}

func TestAnExitThatDockerAskedForIsNoSuccess(t *testing.T) {
	h := newHub(t)
	id := h.Run(nodetest.Spec("runc", "sh", "-c", "trap 'exit 0' TERM; touch /tmp/trapped; while sleep 0.05; do :; done"))
	h.Sh(id, "until [ -e /tmp/trapped ]; do sleep 0.05; done")
	nodetest.Host(t, "docker", "stop", h.Container(id))
	if failure := h.Await(id, sandbox.Ended).Failure; failure.Cause != sandbox.Lost || !strings.Contains(failure.Detail, "Docker") {
		t.Errorf("got %#v, want it lost to Docker", failure)
	}
}

func TestConcurrentStartsOfOneIDMakeOneSandbox(t *testing.T) {
	h := newHub(t)
	spec := nodetest.Spec("runc")
	var starts sync.WaitGroup
	for range 8 {
		starts.Go(func() {
			if err := h.Start(t.Context(), spec); err != nil {
				t.Error(err)
			}
		})
	}
	starts.Wait()
	if containers := strings.Fields(h.Container(h.Run(spec))); len(containers) != 1 {
		t.Errorf("the containers are %q", containers)
	}
}

func TestImageIDFollowsTheNameAndASandboxKeepsItsOwn(t *testing.T) {
	h := newHub(t)
	spec := nodetest.Spec("runc")
	spec.Image, spec.Limits.DiskBytes = buildImage(t, "touch /old"), 40*mebibyte
	expectCurrent := func() string {
		want := nodetest.Host(t, "docker", "image", "inspect", "--format", "{{.Id}}", spec.Image)
		if got, err := h.ImageID(t.Context(), spec.Image); got != want {
			t.Errorf("ImageID is %q (%v), want %s", got, err, want)
		}
		return want
	}
	old := expectCurrent()
	h.Run(spec)
	nodetest.Host(t, "docker", "tag", "testbed/busybox:1", spec.Image)
	expectCurrent()
	for _, hub := range []*testHub{h, openHub(t, h.HubID)} {
		if got := hub.Await(spec.ID, sandbox.Running).ImageID; got != old {
			t.Errorf("the sandbox has the image %q, want %s", got, old)
		}
	}
}

func TestExecEndsWhenItsCallerLeaves(t *testing.T) {
	nodetest.EachRuntime(t, func(t *testing.T, class string) {
		h := newHub(t)
		id := h.Run(nodetest.Spec(class))
		sleeping := func() bool { _, found := h.Try(id, "pidof sleep"); return found }
		for _, cmd := range []sandbox.Command{
			{Args: []string{"sh", "-c", "sleep 3600; :"}, Terminal: &sandbox.Terminal{Size: sandbox.Size{Cols: 80, Rows: 24}}},
			{Args: []string{"sh", "-c", "trap '' HUP; sleep 3600; :"}, Stdin: io.LimitReader(zeros{}, 1<<30)},
		} {
			ctx, leave := context.WithCancel(t.Context())
			go func() { _, _ = h.Exec(ctx, id, cmd) }()
			nodetest.Eventually(t, "the command to start", sleeping)
			leave()
			nodetest.Eventually(t, "the command to end", func() bool { return !sleeping() })
		}
	})
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestIdleSandboxReapsOrphans(t *testing.T) {
	nodetest.EachRuntime(t, func(t *testing.T, class string) {
		h := newHub(t)
		id := h.Run(nodetest.Spec(class))
		orphan := h.Sh(id, "sleep 3600 >/dev/null 2>&1 & echo $!")
		h.Sh(id, "kill "+orphan)
		nodetest.Eventually(t, "the orphan to go", func() bool { _, gone := h.Try(id, "[ ! -e /proc/"+orphan+"/stat ]"); return gone })
	})
}

func TestIdleSandboxEndsOnSIGTERMButNotOnItsOwners(t *testing.T) {
	nodetest.EachRuntime(t, func(t *testing.T, class string) {
		h := newHub(t)
		id := h.Run(nodetest.Spec(class))
		nodetest.Eventually(t, "its trap to be set", func() bool { return strings.Count(h.Sh(id, "ps"), "kill -STOP") == 2 })
		h.Want(id, "id -u; pwd; kill 1 2>/dev/null || echo refused", "1000\n/home/sandbox\nrefused")
		nodetest.Host(t, "docker", "kill", "--signal", "TERM", h.Container(id))
		h.Await(id, sandbox.Ended)
	})
}
