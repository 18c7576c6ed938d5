package sandboxtest

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// Patience turns a hang into a failure. It says nothing about speed.
var Patience = time.Minute

func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// eventually repeats check until it passes, for what a runner has no event for.
func eventually(t *testing.T, check func(context.Context) error) {
	t.Helper()
	ctx := patiently(t)
	retry := time.NewTicker(Patience / 6000)
	defer retry.Stop()
	for err := check(ctx); err != nil; err = check(ctx) {
		select {
		case <-retry.C:
		case <-ctx.Done():
			t.Fatalf("gave up waiting: %v", err)
		}
	}
}

func wantSuffix(text, suffix string) error {
	if strings.HasSuffix(text, suffix) {
		return nil
	}
	return fmt.Errorf("the output ends in %q, want %q", text[max(0, len(text)-len(suffix)-200):], suffix)
}

// A watcher remembers the last status that Watch gave for each sandbox.
type watcher struct {
	latest sync.Map
}

func watch(t *testing.T, runner sandbox.Runner) *watcher {
	w := new(watcher)
	returned := make(chan struct{})
	var reporting atomic.Bool
	go func() {
		defer close(returned)
		runner.Watch(t.Context(), func(status sandbox.Status) {
			if reporting.Swap(true) {
				t.Error("calls of report overlap")
			}
			defer reporting.Store(false)
			if last, _ := w.status(status.ID); last.Phase == sandbox.Ended && status.Phase != sandbox.Ended {
				t.Errorf("sandbox %s was reported %s after it had ended", status.ID, status.Phase)
			}
			w.latest.Store(status.ID, status)
		})
		if t.Context().Err() == nil {
			t.Error("Watch returned before its context ended")
		}
	}()
	t.Cleanup(func() { <-returned })
	return w
}

func (w *watcher) status(id string) (sandbox.Status, bool) {
	value, _ := w.latest.Load(id)
	status, ok := value.(sandbox.Status)
	return status, ok
}

func (w *watcher) await(t *testing.T, id string, phase sandbox.Phase) (status sandbox.Status) {
	t.Helper()
	eventually(t, func(context.Context) error {
		if status, _ = w.status(id); status.Phase != phase && status.Phase != sandbox.Ended {
			return fmt.Errorf("sandbox %s is %q, want %q", id, status.Phase, phase)
		}
		return nil
	})
	if status.Phase != phase {
		t.Fatalf("sandbox %s ended instead of being %s: %#v", id, phase, status.Failure)
	}
	if (status.Failure != nil) != (phase == sandbox.Ended) {
		t.Fatalf("sandbox %s is %s with the failure %#v", id, phase, status.Failure)
	}
	return status
}
