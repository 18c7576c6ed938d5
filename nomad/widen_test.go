package nomad

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

func TestAWaitingSandboxIsOfferedNewNodesWithItsGatewayByALaterHub(t *testing.T) {
	withGateway := func(address string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(w).Encode(nodeapi.Image{Ref: "1", Gateway: netip.MustParseAddr(address)})
		}
	}
	r := fakeAgents(t, map[string]http.HandlerFunc{"a": withGateway("10.0.0.1"), "b": withGateway("10.9.0.1"), "c": withGateway("10.0.0.1")})
	spec := sandbox.Spec{ID: "x", Limits: someLimits}
	p, err := r.place(t.Context(), spec, func() {})
	if err != nil {
		t.Fatal(err)
	}
	p.nodeIDs = []string{"a"}
	held, requests := buildJob("x", spec, p), 0
	held.JobModifyIndex = new(uint64(1))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodGet {
			requests++
			_ = json.NewDecoder(req.Body).Decode(&api.JobRegisterRequest{Job: held})
		}
		_ = json.NewEncoder(w).Encode(held)
	}))
	defer server.Close()
	if r.nomad, err = api.NewClient(&api.Config{Address: server.URL}); err != nil {
		t.Fatal(err)
	}

	// As after a restart of the hub.
	r.sandboxes = map[string]*record{"x": {id: "x", jobIndex: 1, status: sandbox.Status{Phase: sandbox.Blocked}}}
	if err := r.Start(t.Context(), spec); err != nil {
		t.Fatal(err)
	}
	for range 3 {
		r.widenBlocked(t.Context())
	}
	if got := held.Constraints[len(held.Constraints)-1].RTarget; got != "a,c" || requests != 1 {
		t.Errorf("after %d changes it may run on %q", requests, got)
	}
}
