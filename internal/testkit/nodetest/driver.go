//go:build e2e

package nodetest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A Driver watches a runner as a hub would, and fails its test on any error.
type Driver struct {
	T     *testing.T
	HubID string

	runner sandbox.Runner
	latest sync.Map
}

// Drive watches the runner of a hub until the test ends.
func Drive(t *testing.T, hubID string, runner sandbox.Runner) *Driver {
	d := &Driver{T: t, HubID: hubID, runner: runner}
	go runner.Watch(t.Context(), func(status sandbox.Status) { d.latest.Store(status.ID, status) })
	return d
}

// Launch starts a sandbox for the rest of the test.
func (d *Driver) Launch(spec sandbox.Spec) {
	d.T.Helper()
	d.T.Cleanup(func() { d.Remove(spec.ID) })
	if err := d.runner.Start(d.T.Context(), spec); err != nil {
		d.T.Fatal(err)
	}
}

// Run launches a sandbox, waits until it runs, and returns its id.
func (d *Driver) Run(spec sandbox.Spec) string {
	d.T.Helper()
	d.Launch(spec)
	d.Await(spec.ID, sandbox.Running)
	return spec.ID
}

// Remove stops a sandbox, and checks that its container has gone.
func (d *Driver) Remove(id string) {
	d.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if err := d.runner.Stop(ctx, id); err != nil {
		d.T.Error(err)
	}
	if left := d.Container(id); left != "" {
		d.T.Errorf("Stop returned and left the container %s", left)
	}
}

// Await waits for a phase, and fails if the sandbox ends instead.
func (d *Driver) Await(id string, phase sandbox.Phase) (status sandbox.Status) {
	d.T.Helper()
	Eventually(d.T, "the phase "+string(phase), func() bool {
		latest, _ := d.latest.Load(id)
		status, _ = latest.(sandbox.Status)
		return status.Phase == phase || status.Phase == sandbox.Ended
	})
	if status.Phase != phase {
		d.T.Fatalf("the sandbox ended instead of being %s: %#v", phase, status.Failure)
	}
	return status
}

// Try returns a script's output, and whether it succeeded.
func (d *Driver) Try(id, script string) (string, bool) {
	d.T.Helper()
	var output bytes.Buffer
	code, err := d.runner.Exec(d.T.Context(), id, sandbox.Command{Args: []string{"sh", "-c", script}, Stdout: &output, Stderr: &output})
	if err != nil {
		d.T.Fatalf("%s: %v", script, err)
	}
	return strings.TrimSpace(output.String()), code == 0
}

// Sh returns the output of a script that must succeed.
func (d *Driver) Sh(id, script string) string {
	d.T.Helper()
	output, ok := d.Try(id, script)
	if !ok {
		d.T.Fatalf("%s failed: %s", script, output)
	}
	return output
}

// Want checks a script's output.
func (d *Driver) Want(id, script, want string) {
	d.T.Helper()
	if got, _ := d.Try(id, script); got != want {
		d.T.Errorf("%s\n got %q\nwant %q", script, got, want)
	}
}

// Answers reports whether a sandbox's WebApp answers on port 8100.
func (d *Driver) Answers(id string) bool {
	conn, err := d.runner.Dial(d.T.Context(), id, 8100)
	if err != nil {
		return false
	}
	defer conn.Close()
	_, _ = fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
	page, _ := io.ReadAll(conn)
	return strings.HasSuffix(string(page), "hello\n")
}

// Container returns the Docker id of a sandbox, running or not, or nothing.
func (d *Driver) Container(id string) string {
	return Host(d.T, "docker", "ps", "-aq", "--no-trunc", "--filter", "label="+nodeapi.SandboxLabel+"=sandhub-"+d.HubID+"-"+id)
}

// Inspect fills a template of `docker inspect` for a sandbox.
func (d *Driver) Inspect(id, format string) string {
	return Host(d.T, "docker", "inspect", "--format", format, d.Container(id))
}
