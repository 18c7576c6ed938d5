//go:build e2e

package nomad

import (
	"bytes"
	"context"
	"crypto/rand"
	"log/slog"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/sandbox"
)

var webApp = []string{"serve", ":{port}", "/www"}

func newID() string { return strings.ToLower(rand.Text()[:12]) }

func baseSpec(class string, command ...string) sandbox.Spec {
	return sandbox.Spec{
		ID: newID(), Image: "testbed/busybox:1", RuntimeClass: class, Command: command,
		Limits: sandbox.Limits{MilliCPU: 700, MilliCPUReserve: 20, MemoryBytes: 160 * mebibyte, Pids: 300},
	}
}

func eachRuntime(t *testing.T, test func(t *testing.T, class string)) {
	for _, class := range runtimes {
		t.Run(class, func(t *testing.T) { test(t, class) })
	}
}

func newRunner(t *testing.T, hubID string) *Runner {
	r, err := New(hubID, config.Nomad{Runtimes: config.Runtimes{AllowSharedKernel: true}}, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	r.nomad.SetSecretID(hubToken)
	t.Cleanup(r.nomad.Close)
	return r
}

// A testHub watches a runner, and fails its test on any error.
type testHub struct {
	*Runner
	t      *testing.T
	hubID  string
	latest sync.Map
}

func newHub(t *testing.T) *testHub { return openHub(t, newID()) }

func openHub(t *testing.T, hubID string) *testHub {
	h := watchRunner(t, newRunner(t, hubID))
	h.hubID = hubID
	return h
}

func watchRunner(t *testing.T, r *Runner) *testHub {
	h := &testHub{Runner: r, t: t}
	go h.Watch(t.Context(), func(status sandbox.Status) { h.latest.Store(status.ID, status) })
	return h
}

func (h *testHub) start(spec sandbox.Spec) {
	h.t.Helper()
	h.t.Cleanup(func() { h.stop(spec.ID) })
	if err := h.Start(h.t.Context(), spec); err != nil {
		h.t.Fatal(err)
	}
}

func (h *testHub) run(spec sandbox.Spec) string {
	h.t.Helper()
	h.start(spec)
	h.await(spec.ID, sandbox.Running)
	return spec.ID
}

func (h *testHub) stop(id string) {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := h.Stop(ctx, id); err != nil {
		h.t.Error(err)
	}
	if left := h.container(id); left != "" {
		h.t.Errorf("Stop returned and left the container %s", left)
	}
}

func (h *testHub) await(id string, phase sandbox.Phase) (status sandbox.Status) {
	h.t.Helper()
	eventually(h.t, "the phase "+string(phase), func() bool {
		latest, _ := h.latest.Load(id)
		status, _ = latest.(sandbox.Status)
		return status.Phase == phase || status.Phase == sandbox.Ended
	})
	if status.Phase != phase {
		h.t.Fatalf("the sandbox ended instead of being %s: %#v", phase, status.Failure)
	}
	return status
}

// try returns a script's output, and whether it succeeded.
func (h *testHub) try(id, script string) (string, bool) {
	h.t.Helper()
	var output bytes.Buffer
	code, err := h.Exec(h.t.Context(), id, sandbox.Command{Args: []string{"sh", "-c", script}, Stdout: &output, Stderr: &output})
	if err != nil {
		h.t.Fatalf("%s: %v", script, err)
	}
	return strings.TrimSpace(output.String()), code == 0
}

func (h *testHub) sh(id, script string) string {
	h.t.Helper()
	output, ok := h.try(id, script)
	if !ok {
		h.t.Fatalf("%s failed: %s", script, output)
	}
	return output
}

func (h *testHub) want(id, script, want string) {
	h.t.Helper()
	if got, _ := h.try(id, script); got != want {
		h.t.Errorf("%s\n got %q\nwant %q", script, got, want)
	}
}

// container returns the Docker id of a sandbox, running or not, or nothing.
func (h *testHub) container(id string) string {
	return host(h.t, "docker", "ps", "-aq", "--no-trunc", "--filter", "label=sandhub.job="+h.jobID(id))
}

func (h *testHub) inspect(id, format string) string {
	return host(h.t, "docker", "inspect", "--format", format, h.container(id))
}

// host runs a command in the testbed, outside any sandbox.
func host(t *testing.T, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(cmd.Environ(), "NOMAD_TOKEN="+managementToken)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v: %s", command, err, output)
	}
	return strings.TrimSpace(string(output))
}

// buildImage makes an untagged image: the testbed's, changed by a script and by Dockerfile lines.
func buildImage(t *testing.T, script string, changes ...string) string {
	name := "image" + newID()
	host(t, "docker", "run", "--name", name, "--network", "none", "testbed/busybox:1", "sh", "-ec", script)
	commit := []string{"docker", "commit"}
	for _, change := range changes {
		commit = append(commit, "--change", change)
	}
	host(t, append(commit, name, name)...)
	host(t, "docker", "rm", name)
	return name
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(patience / 3000) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
