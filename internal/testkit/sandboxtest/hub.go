package sandboxtest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// A hub drives one runner as a real hub would, and fails the test on surprises.
type hub struct {
	sandbox.Runner
	*watcher
	target Target
}

func (h hub) runsCommands() bool { return h.target.has(Commands) }

// playExit stands in for a command on a runner that runs none.
func (h hub) playExit(id string, code int, output string) {
	if !h.runsCommands() {
		h.target.Exit(h.Runner, id, code, output)
	}
}

func openHub(t *testing.T, target Target, id string) hub {
	runner := target.Open(t, id)
	return hub{runner, watch(t, runner), target}
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }

func (h hub) stopAfter(t *testing.T, id string) {
	t.Cleanup(func() { h.stop(t, id) })
}

func (h hub) start(t *testing.T, spec sandbox.Spec) {
	t.Helper()
	if err := h.Start(patiently(t), spec); err != nil {
		t.Fatalf("Start: %v", err)
	}
}

// failedStart returns why a sandbox did not start, whether Start says so or Watch.
func (h hub) failedStart(t *testing.T, spec sandbox.Spec) (failure *sandbox.Failure) {
	t.Helper()
	if err := h.Start(patiently(t), spec); err == nil {
		return h.await(t, spec.ID, sandbox.Ended).Failure
	} else if !errors.As(err, &failure) {
		t.Fatalf("Start: got %v, want a Failure", err)
	}
	return failure
}

// run starts a sandbox for the rest of the test, and waits until it runs.
func (h hub) run(t *testing.T, spec sandbox.Spec) string {
	t.Helper()
	h.stopAfter(t, spec.ID)
	h.start(t, spec)
	h.await(t, spec.ID, sandbox.Running)
	return spec.ID
}

func (h hub) stop(t *testing.T, id string) {
	t.Helper()
	// The test's own context has ended by the time that its cleanups run.
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if err := h.Stop(ctx, id); err != nil {
		t.Errorf("Stop: %v", err)
	}
}

type result struct {
	code           int
	stdout, stderr string
}

func (h hub) exec(t *testing.T, id string, stdin io.Reader, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code, err := h.Exec(patiently(t), id, sandbox.Command{Args: args, Stdin: stdin, Stdout: &stdout, Stderr: &stderr})
	if err != nil {
		t.Fatalf("Exec %q: %v", args, err)
	}
	return result{code, stdout.String(), stderr.String()}
}

func (h hub) sh(t *testing.T, id, script string) result {
	t.Helper()
	return h.exec(t, id, nil, "sh", "-c", script)
}

// awaitOutput returns the sandbox's output once it ends in suffix.
func (h hub) awaitOutput(t *testing.T, id, suffix string) string {
	t.Helper()
	var output []byte
	eventually(t, func(ctx context.Context) (err error) {
		if output, err = h.Output(ctx, id); err != nil {
			return err
		}
		return wantSuffix(string(output), suffix)
	})
	return string(output)
}

func (h hub) wantList(t *testing.T, want ...string) {
	t.Helper()
	got, err := h.List(patiently(t))
	slices.Sort(got)
	slices.Sort(want)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("List = %q, %v; want %q", got, err, want)
	}
}

// wantGone checks that nothing is left of a sandbox, not even its output.
func (h hub) wantGone(t *testing.T, id string) {
	t.Helper()
	h.wantNotRunning(t, id)
	if _, err := h.Output(patiently(t), id); !errors.Is(err, sandbox.ErrNotRunning) {
		t.Errorf("Output: got %v, want ErrNotRunning", err)
	}
}

// wantNotRunning checks that every way into a sandbox is closed.
func (h hub) wantNotRunning(t *testing.T, id string) {
	t.Helper()
	ctx := patiently(t)
	conn, dialErr := h.Dial(ctx, id, appPort)
	if dialErr == nil {
		_ = conn.Close()
	}
	_, execErr := h.Exec(ctx, id, sandbox.Command{Args: []string{"sh", "-c", ":"}})
	_, statsErr := h.Stats(ctx, id)
	for method, err := range map[string]error{"Dial": dialErr, "Exec": execErr, "Stats": statsErr} {
		if !errors.Is(err, sandbox.ErrNotRunning) {
			t.Errorf("%s: got %v, want ErrNotRunning", method, err)
		}
	}
}

// restarted has one hub start sandboxes, and returns the next, which has adopted them.
func restarted(t *testing.T, target Target, name string, specs ...sandbox.Spec) hub {
	t.Helper()
	started := t.Run("first hub", func(t *testing.T) {
		h := openHub(t, target, name)
		h.serveGateway(t, "former")
		for _, spec := range specs {
			h.start(t, spec)
		}
		for _, spec := range specs {
			h.await(t, spec.ID, sandbox.Running)
		}
	})
	h := openHub(t, target, name)
	for _, spec := range specs {
		h.stopAfter(t, spec.ID)
	}
	if !started {
		t.FailNow()
	}
	for _, spec := range specs {
		h.await(t, spec.ID, sandbox.Running)
	}
	return h
}
