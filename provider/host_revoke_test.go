package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/config"
)

func TestAPlanThatRevokesANodeSaysWhatEnds(t *testing.T) {
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(api.List[api.Sandbox]{Items: []api.Sandbox{{Node: "lost"}, {Node: "lost"}, {Node: "old"}, {Node: "hub"}}})
	}))
	defer hub.Close()
	planned := hostState(t, "key", map[string]any{"revoked_nodes": []string{"old", "lost"}})
	req := resource.ModifyPlanRequest{State: hostState(t, "key", map[string]any{"revoked_nodes": []string{"old"}}), Config: tfsdk.Config(planned), Plan: tfsdk.Plan(planned)}
	resp := resource.ModifyPlanResponse{Plan: req.Plan}
	(&hostResource{hub: connection{endpoint: hub.URL, token: "token"}}).ModifyPlan(t.Context(), req, &resp)
	if said := resp.Diagnostics; len(said) != 1 || said[0].Summary() != "2 live sandboxes will end, because node lost is revoked" {
		t.Errorf("got %v", said)
	}
}

func TestRevokedNodesReachTheHubUnlessTheyContradictTheRest(t *testing.T) {
	for name, want := range map[string]string{"lost": "", "second": "both nodes and revoked_nodes", "hub": "the hub's own machine"} {
		state := hostState(t, "", map[string]any{"revoked_nodes": []string{name}, "address": "10.0.0.7"})
		var resp resource.ValidateConfigResponse
		new(hostResource).ValidateConfig(t.Context(), resource.ValidateConfigRequest{Config: tfsdk.Config(state)}, &resp)
		if resp.Diagnostics.HasError() != (want != "") || !strings.Contains(fmt.Sprint(resp.Diagnostics), want) {
			t.Errorf("%s gives %v, want %q", name, resp.Diagnostics, want)
		}
		var m hostModel
		state.Get(t.Context(), &m)
		if cfg, err := config.Parse("host", []byte(m.configFile())); err != nil || !slices.Equal(cfg.Runner.(*config.Nomad).RevokedNodes, []string{name}) {
			t.Errorf("the hub gets %s: %v", m.configFile(), err)
		}
	}
	// Or a machine that an earlier release set up would seem to have other settings.
	if file := new(hostModel).configFile(); strings.Contains(file, "revoked_nodes") {
		t.Errorf("with none: %s", file)
	}
}
