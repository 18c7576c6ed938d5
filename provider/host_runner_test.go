package provider

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

func TestTheDockerRunnerIsRefusedInACluster(t *testing.T) {
	for name, test := range map[string]struct {
		more    map[string]any
		refused bool
	}{
		"alone":                          {map[string]any{"url": "http://lab.test", "api_token": "token"}, false},
		"nodes, at an unknown address":   {map[string]any{"nodes": []string{"second"}, "address": types.StringUnknown()}, true},
		"revoked nodes":                  {map[string]any{"revoked_nodes": []string{"lost"}}, true},
		"a join token":                   {map[string]any{"join_token": "token"}, true},
		"a join token that is not known": {map[string]any{"join_token": types.StringUnknown()}, true},
	} {
		values := map[string]any{"runner": "docker", "nodes": []string{}, "revoked_nodes": []string{}}
		maps.Copy(values, test.more)
		var resp resource.ValidateConfigResponse
		new(hostResource).ValidateConfig(t.Context(), resource.ValidateConfigRequest{Config: tfsdk.Config(hostState(t, "", values))}, &resp)
		if said := fmt.Sprint(resp.Diagnostics); resp.Diagnostics.HasError() != test.refused || strings.Contains(said, "is for one machine") != test.refused {
			t.Errorf("%s: %s", name, said)
		}
	}
}

// The host key is none, so no machine is dialled.
func TestOnlyAChangeOfRunnerWarnsThatSandboxesEnd(t *testing.T) {
	unset, nomad, docker := types.StringNull(), types.StringValue("nomad"), types.StringValue("docker")
	for change, want := range map[[2]types.String]string{
		{unset, unset}: "", {unset, nomad}: "", {docker, docker}: "",
		{unset, docker}:                "Any live sandboxes will end, because the runner of lab.test changes to docker",
		{docker, unset}:                "Any live sandboxes will end, because the runner of lab.test changes to nomad",
		{nomad, types.StringUnknown()}: "Any live sandboxes may end, since the runner of lab.test is not yet known",
	} {
		planned := hostState(t, "key", map[string]any{"runner": change[1]})
		req := resource.ModifyPlanRequest{State: hostState(t, "key", map[string]any{"runner": change[0]}), Config: tfsdk.Config(planned), Plan: tfsdk.Plan(planned)}
		resp := resource.ModifyPlanResponse{Plan: req.Plan}
		new(hostResource).ModifyPlan(t.Context(), req, &resp)
		got := ""
		for _, said := range resp.Diagnostics {
			got += said.Summary()
		}
		if got != want {
			t.Errorf("%v gives %q", change, got)
		}
	}
}
