//go:build e2e

package docker

import (
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestAHubGetsNothingButSandboxesOfTheAgent(t *testing.T) {
	m := newMachine(t, "")
	h := m.hub(newID())
	launch := func(job string, spec sandbox.Spec) error {
		_, err := h.agent.Launch(t.Context(), nodeapi.Launch{Job: job, Spec: spec})
		return err
	}
	for _, job := range []string{"shop-db", "../volumes/sandhub-a-b"} {
		expectFailure(t, launch(job, newSpec(64)), sandbox.StartFailed, "not the name")
	}
	unbounded := newSpec(64)
	unbounded.Limits.DiskBytes = -1
	expectFailure(t, launch(h.prefix+unbounded.ID, unbounded), sandbox.StartFailed, "needs limits")

	namesake := newSpec(64)
	theirs := rig.Run(t, "docker", "create", "--name", h.prefix+namesake.ID, rig.Image, "true")
	defer rig.Run(t, "docker", "rm", theirs)
	expectFailure(t, h.await(h.start(namesake), sandbox.Ended).Failure, sandbox.StartFailed, "is no sandbox")
	if h.stop(namesake.ID); !strings.HasPrefix(theirs, h.containers()) || h.containers() == "" {
		t.Errorf("another's container was touched: %q", h.containers())
	}
}
