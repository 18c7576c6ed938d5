//go:build e2e

package docker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

const mebibyte = 1 << 20

// A machine is the testbed's Docker, with bin/sandhub-node.
type machine struct {
	t     *testing.T
	cfg   *config.Config
	agent *rig.Process
}

func newMachine(t *testing.T, settings string, env ...string) machine {
	t.Helper()
	file := rig.WriteFile(t, "hub.hcl", fmt.Sprintf(`
		runner "docker" {
		  runtime_class       = "runc"
		  allow_shared_kernel = true
		  stock_runtimes      = true
		  %s
		}
		node { socket = %q }`, settings, filepath.Join(rig.Testbed(t), "docker-runner.sock")))
	cfg, err := config.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	m := machine{t, cfg, rig.Start(t, env, rig.Path("bin/sandhub-node"), "node", "--config", file)}
	if len(env) == 0 {
		m.agent.AwaitOutput("the node agent is ready")
	}
	return m
}

// A hub is a Runner that is watched, and whose sandboxes end with the test.
type hub struct {
	*Runner
	t    *testing.T
	seen *sync.Map
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }

func (m machine) hub(id string) hub {
	r, err := New(id, *m.cfg.Runner.(*config.Docker), m.cfg.Node.Socket, slog.New(slog.NewTextHandler(os.Stderr, nil)))
	if err != nil {
		m.t.Fatal(err)
	}
	h := hub{r, m.t, new(sync.Map)}
	go r.Watch(m.t.Context(), func(s sandbox.Status) { h.seen.Store(s.ID, s) })
	m.t.Cleanup(func() {
		ids, _ := r.List(context.Background())
		for _, id := range ids {
			_ = r.Stop(context.Background(), id)
		}
	})
	return h
}

func newSpec(memory int64, command ...string) sandbox.Spec {
	return sandbox.Spec{
		ID: newID(), Image: rig.Image, Command: command,
		Limits: sandbox.Limits{MilliCPU: 1000, MilliCPUReserve: 10, MemoryBytes: memory * mebibyte, Pids: 64},
	}
}

func (h hub) start(spec sandbox.Spec) string {
	h.t.Helper()
	if err := h.Start(h.t.Context(), spec); err != nil {
		h.t.Fatal(err)
	}
	return spec.ID
}

func (h hub) run(spec sandbox.Spec) string {
	h.t.Helper()
	return h.await(h.start(spec), sandbox.Running).ID
}

func (h hub) stop(id string) {
	h.t.Helper()
	rig.Eventually(h.t, func() error { return h.Stop(h.t.Context(), id) })
}

func (h hub) status(id string) sandbox.Status {
	seen, _ := h.seen.Load(id)
	status, _ := seen.(sandbox.Status)
	return status
}

func (h hub) await(id string, phase sandbox.Phase) sandbox.Status {
	h.t.Helper()
	rig.Eventually(h.t, func() error {
		if status := h.status(id); status.Phase != phase && status.Phase != sandbox.Ended {
			return fmt.Errorf("%s is not %s: %+v", id, phase, status)
		}
		return nil
	})
	status := h.status(id)
	if status.Phase != phase {
		h.t.Fatalf("%s is not %s: %+v, %v", id, phase, status, status.Failure)
	}
	return status
}

func (h hub) sh(id, script string) string {
	h.t.Helper()
	var out strings.Builder
	if code, err := h.Exec(h.t.Context(), id, sandbox.Command{Args: []string{"sh", "-c", "exec 2>&1; " + script}, Stdout: &out}); code != 0 || err != nil {
		h.t.Fatalf("%s: %d, %v: %s", script, code, err, &out)
	}
	return strings.TrimSpace(out.String())
}

func (h hub) containers() string {
	return rig.Run(h.t, "docker", "ps", "--all", "--quiet", "--filter", "name="+h.prefix)
}

func expectFailure(t *testing.T, err error, cause sandbox.Cause, words string) {
	t.Helper()
	if failure, ok := errors.AsType[*sandbox.Failure](err); !ok || failure.Cause != cause || !strings.Contains(failure.Detail, words) {
		t.Errorf("got %#v, want %s with %q", err, cause, words)
	}
}
