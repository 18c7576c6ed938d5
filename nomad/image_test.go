package nomad

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// fakeAgents gives a runner a node for each handler.
func fakeAgents(t *testing.T, agents map[string]http.HandlerFunc) *Runner {
	t.Chdir(t.TempDir()) // a socket's path must be short
	r, err := New("hub", config.Nomad{}, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	r.current = true
	for id, handler := range agents {
		listener, err := net.Listen("unix", id)
		if err != nil {
			t.Fatal(err)
		}
		web := &http.Server{Handler: handler}
		go func() { _ = web.Serve(listener) }()
		t.Cleanup(func() { _ = web.Close() })
		n := fitNode(id)
		n.agent.Socket = id
		r.nodes[id] = n
	}
	return r
}

func having(imageID string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(nodeapi.Image{Ref: imageID})
	}
}

// pulling lacks the image until it is told to pull it.
func pulling(imageID string) http.HandlerFunc {
	var pulled atomic.Bool
	return func(w http.ResponseWriter, r *http.Request) {
		var req nodeapi.ImageRequest
		if json.NewDecoder(r.Body).Decode(&req) == nil && req.Pull {
			pulled.Store(true)
		}
		if pulled.Load() {
			having(imageID)(w, r)
			return
		}
		w.WriteHeader(http.StatusUnprocessableEntity)
		_ = json.NewEncoder(w).Encode(nodeapi.Refusal{Cause: sandbox.NoImage})
	}
}

func silent(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func TestPlacementSettlesOnTheNodesThatCanHaveTheImage(t *testing.T) {
	for name, test := range map[string]struct {
		agents map[string]http.HandlerFunc
		want   []string
	}{
		"one is silent":            {map[string]http.HandlerFunc{"a": silent, "b": having("1")}, []string{"b"}},
		"one is silent, one pulls": {map[string]http.HandlerFunc{"a": silent, "b": pulling("1")}, []string{"b"}},
		"one has yet to pull":      {map[string]http.HandlerFunc{"a": having("1"), "b": pulling("1")}, []string{"a", "b"}},
		"one has another":          {map[string]http.HandlerFunc{"a": having("1"), "b": having("2"), "c": having("2")}, []string{"b", "c"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := fakeAgents(t, test.agents)
			ctx, cancel := context.WithTimeout(t.Context(), requestTimeout) // turns a hang into a failure
			defer cancel()
			for got := []string(nil); !slices.Equal(got, test.want); {
				p, err := r.place(ctx, sandbox.Spec{Limits: someLimits}, func() {})
				if err != nil {
					t.Fatalf("%v; the nodes were %q, want %q", err, got, test.want)
				}
				got = p.nodeIDs
			}
		})
	}
}
