package nomad

import (
	"net/http"
	"slices"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// Any other error fails the count for every profile.
func TestAProfileWhoseNodesAreDownHasNoRoomWhileOthersWork(t *testing.T) {
	r := fakeAgents(t, nil)
	down := fitNode("a")
	down.spot, down.up = true, false
	r.nodes["a"] = down
	for _, want := range []sandbox.Cause{retry, sandbox.NoNode} {
		if _, err := r.Room(t.Context(), sandbox.Spec{Spot: true, Limits: someLimits}); causeOf(err) != want {
			t.Errorf("with %d nodes: %#v", len(r.nodes), err)
		}
		r.nodes["b"] = fitNode("b")
	}
}

func TestOnlyNodesThatCouldStartASandboxCountAsRoom(t *testing.T) {
	dead := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for name, c := range map[string]struct {
		agents map[string]http.HandlerFunc
		want   []string
	}{
		"one has the image": {map[string]http.HandlerFunc{"a": having("1"), "b": pulling("1"), "c": dead}, []string{"a"}},
		"none has it yet":   {map[string]http.HandlerFunc{"a": pulling("1"), "b": pulling("1"), "c": dead}, []string{"a", "b"}},
		"none answers":      {map[string]http.HandlerFunc{"c": dead}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := fakeAgents(t, c.agents)
			all, _ := r.knownNodes(t.Context())
			able, err := r.ableToStart(t.Context(), all, "lab")
			if got := slices.Sorted(slices.Values(idsOf(able))); !slices.Equal(got, c.want) || isHopeless(err) != (c.want == nil) {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}
