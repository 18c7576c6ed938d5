package provider

import (
	"maps"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

func TestAReinstalledHostIsPlannedAsUnknown(t *testing.T) {
	var schema resource.SchemaResponse
	new(hostResource).Schema(t.Context(), resource.SchemaRequest{}, &schema)
	host := func(key string, more map[string]any) tfsdk.State {
		state := tfsdk.State{Schema: schema.Schema, Raw: tftypes.NewValue(schema.Schema.Type().TerraformType(t.Context()), nil)}
		values := map[string]any{"nodes": []string{"second"}, "ssh": sshModel{Host: "lab.test", HostKey: types.StringValue(key)}, "binary": binaryModel{}}
		maps.Copy(values, more)
		for name, value := range values {
			if diags := state.SetAttribute(t.Context(), path.Root(name), value); diags.HasError() {
				t.Fatal(diags)
			}
		}
		return state
	}
	for key, unknown := range map[string]bool{"old": false, "new": true} {
		req := resource.ModifyPlanRequest{
			State:  host("old", map[string]any{"join_tokens": map[string]string{"second": "token"}}),
			Config: tfsdk.Config(host(key, nil)),
			Plan:   tfsdk.Plan(host(key, map[string]any{"join_tokens": types.MapUnknown(types.StringType)})),
		}
		resp := resource.ModifyPlanResponse{Plan: req.Plan}
		new(hostResource).ModifyPlan(t.Context(), req, &resp)
		var tokens types.Map
		resp.Diagnostics.Append(resp.Plan.GetAttribute(t.Context(), path.Root("join_tokens"), &tokens)...)
		if resp.Diagnostics.HasError() || tokens.IsUnknown() != unknown {
			t.Errorf("the %s key plans %v: %v", key, tokens, resp.Diagnostics)
		}
	}
}
