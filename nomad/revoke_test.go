package nomad

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
)

func TestARevokedNodeIsNeverDialled(t *testing.T) {
	for revoked, dialled := range map[string]bool{"another": true, "lost": false} {
		t.Run(revoked, func(t *testing.T) {
			var asked atomic.Bool
			r := fakeAgents(t, map[string]http.HandlerFunc{"a": func(http.ResponseWriter, *http.Request) { asked.Store(true) }})
			r.cfg.RevokedNodes = []string{revoked}
			r.nodes["a"] = r.newNode(&api.Node{ID: "a", Name: "lost", Status: api.NodeStatusReady, Meta: map[string]string{nodeapi.MetaFit: "true", nodeapi.MetaSocket: "a"}})
			r.record("x").alloc = &api.AllocationListStub{ID: "1", NodeID: "a"}
			_, err := r.Output(t.Context(), "x")
			if asked.Load() != dialled || (len(r.fitAgents()) == 1) != dialled || strings.Contains(err.Error(), "was revoked") == dialled {
				t.Errorf("asked: %v, tunnels: %v, error: %v", asked.Load(), r.fitAgents(), err)
			}
		})
	}
}

func TestARevokedNodeKeepsNoSandboxByTakingAnotherName(t *testing.T) {
	r := fakeAgents(t, nil)
	r.nodes["a"] = fitNode("a") // whose agent cannot be reached
	alloc := &api.AllocationListStub{ID: "1", NodeID: "a", NodeName: "lost"}
	if r.eviction(alloc) != nil || r.removeContainer(t.Context(), alloc) == nil {
		t.Fatal("a node that is not revoked loses its sandbox")
	}
	r.cfg.RevokedNodes = []string{"lost"}
	if why, err := r.eviction(alloc), r.removeContainer(t.Context(), alloc); why == nil || err != nil {
		t.Errorf("it ends with %v, and is removed with %v", why, err)
	}
}
