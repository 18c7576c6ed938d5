package memory_test

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/sandhub/sandhub/internal/runner/memory"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/sandboxtest"
)

func start(t *testing.T, r *memory.Runner, ids ...string) {
	t.Helper()
	for _, id := range ids {
		if err := r.Start(t.Context(), sandbox.Spec{ID: id, Port: 80}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestHeldAndBlockedSandboxesStartInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := memory.New(nil)
		defer r.Close()
		phases := map[string]sandbox.Phase{}
		go r.Watch(t.Context(), func(s sandbox.Status) { phases[s.ID] = s.Phase })
		want := func(a, b, c sandbox.Phase) {
			t.Helper()
			synctest.Wait()
			if want := (map[string]sandbox.Phase{"a": a, "b": b, "c": c}); !maps.Equal(phases, want) {
				t.Fatalf("got %v, want %v", phases, want)
			}
		}

		r.SetCapacity(1)
		release := r.Hold(sandbox.Pulling)
		start(t, r, "a", "b", "c")
		want(sandbox.Pulling, sandbox.Blocked, sandbox.Blocked)
		release()
		want(sandbox.Running, sandbox.Blocked, sandbox.Blocked)
		r.End("a", sandbox.Failure{Cause: sandbox.Exited})
		want(sandbox.Ended, sandbox.Running, sandbox.Blocked)
	})
}

func TestAppIsServedUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := memory.New(func(spec sandbox.Spec) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, spec.ID) })
		})
		defer r.Close()
		start(t, r, "a")
		client := http.Client{Transport: &http.Transport{
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return r.Dial(ctx, "a", 80) },
		}}

		response, err := client.Get("http://localhost/")
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if body, err := io.ReadAll(response.Body); string(body) != "a" || err != nil {
			t.Errorf("got %q, %v", body, err)
		}

		r.End("a", sandbox.Failure{Cause: sandbox.Lost})
		if _, err := r.Dial(t.Context(), "a", 80); !errors.Is(err, sandbox.ErrNotRunning) {
			t.Errorf("got %v, want ErrNotRunning", err)
		}
	})
}

func TestConformance(t *testing.T) {
	runners := map[string]*memory.Runner{}
	sandboxtest.Run(t, sandboxtest.Target{
		Guest: []string{"app"},
		Lacks: map[sandboxtest.Ability]string{sandboxtest.Commands: "its sandboxes are HTTP handlers in the test's own process"},
		Open: func(_ *testing.T, hub string) sandbox.Runner {
			if runners[hub] == nil {
				runners[hub] = memory.New(func(spec sandbox.Spec) http.Handler {
					if spec.Command[0] != "app" {
						return nil
					}
					return http.NotFoundHandler()
				})
			}
			return runners[hub]
		},
		Exit: func(runner sandbox.Runner, id string, code int, output string) {
			runner.(*memory.Runner).End(id, sandbox.Failure{Cause: sandbox.Exited, ExitCode: code, Detail: "It exited.", Output: output})
		},
	})
}
