package process

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/sandboxtest/guest"
)

// TestMain lets the test binary stand in for the suite's guest, and for a hub to kill.
func TestMain(m *testing.M) {
	switch args := os.Args[1:]; {
	case len(args) > 1 && args[0] == "guest":
		guest.Main(args[1:])
	case len(args) == 3 && args[0] == "hub":
		r, err := New(args[1], slog.Default())
		if err == nil {
			err = r.Start(context.Background(), script("box", args[2]))
		}
		fmt.Println(err)
		_, _ = io.Copy(io.Discard, os.Stdin)
	default:
		m.Run()
	}
}

func open(t testing.TB, dir string) *Runner {
	t.Helper()
	r, err := New(dir, slog.New(slog.NewTextHandler(t.Output(), nil)))
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func script(id, text string) sandbox.Spec {
	return sandbox.Spec{ID: id, Command: []string{"sh", "-c", text}}
}

func start(t testing.TB, r *Runner, spec sandbox.Spec) folder {
	t.Helper()
	must(t, r.Start(t.Context(), spec))
	t.Cleanup(func() { must(t, r.Stop(context.Background(), spec.ID)) })
	return r.find(spec.ID).folder
}

func sh(t *testing.T, r *Runner, id, text string, terminal *sandbox.Terminal) string {
	t.Helper()
	var output strings.Builder
	code, err := r.Exec(t.Context(), id, sandbox.Command{
		Args: []string{"sh", "-c", text}, Stdout: &output, Stderr: &output, Terminal: terminal,
	})
	if code != 0 || err != nil {
		t.Fatalf("%s: code %d, %v: %s", text, code, err, &output)
	}
	return output.String()
}

func awaitEnd(t *testing.T, r *Runner, id string) (failure *sandbox.Failure) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.Watch(ctx, func(status sandbox.Status) {
		if status.ID == id && status.Phase == sandbox.Ended {
			failure = status.Failure
			cancel()
		}
	})
	return failure
}
