package nomad

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/nomad/internal/agent"
)

func TestAWaitingSandboxIsOfferedOnlyNodesWithItsGateway(t *testing.T) {
	withGateway := func(address string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(w).Encode(agent.Image{Ref: "1", Gateway: netip.MustParseAddr(address)})
		}
	}
	r := fakeAgents(t, map[string]http.HandlerFunc{"a": withGateway("10.0.0.1"), "b": withGateway("10.9.0.1"), "c": withGateway("10.0.0.1")})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) }))
	defer server.Close()
	var err error
	if r.nomad, err = api.NewClient(&api.Config{Address: server.URL}); err != nil {
		t.Fatal(err)
	}
	s := submission{spec: sandbox.Spec{ID: "x", Limits: someLimits}}
	if s.placement, err = r.place(t.Context(), s.spec, func() {}); err != nil {
		t.Fatal(err)
	}
	s.placement.nodeIDs = []string{"a"}
	for range 3 {
		if s, err = r.widen(t.Context(), s); err != nil {
			t.Fatal(err)
		}
	}
	if got := s.placement.nodeIDs; !slices.Equal(got, []string{"a", "c"}) {
		t.Errorf("it may run on %q", got)
	}
}
