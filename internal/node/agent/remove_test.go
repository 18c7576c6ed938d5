package agent

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
)

func TestAContainerThatNomadHasJustCreatedIsRemovedOnlyOnceItStarts(t *testing.T) {
	var looks, removals atomic.Int32
	state := func() string {
		if looks.Load() < 2 {
			return "created"
		}
		return "running"
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{version}/containers/json", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `[{"Id": "c1", "State": "created"}]`)
	})
	mux.HandleFunc("GET /{version}/containers/c1/json", func(w http.ResponseWriter, _ *http.Request) {
		looks.Add(1)
		_, _ = fmt.Fprintf(w, `{"State": {"Status": %q}}`, state())
	})
	mux.HandleFunc("DELETE /{version}/containers/c1", func(http.ResponseWriter, *http.Request) {
		if removals.Add(1); state() != "running" {
			t.Error("it was removed under Nomad's hands")
		}
	})
	c := newContainers(fakeDocker(t, mux), nil, slog.New(slog.DiscardHandler))
	if err := c.remove(t.Context(), "alloc"); err != nil || removals.Load() != 1 {
		t.Errorf("got %v, after %d removals", err, removals.Load())
	}
}
