package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/sandhub/sandhub/hubserver/api"
)

// warnOfRevoking warns even if the hub cannot be asked how many sandboxes will end.
func warnOfRevoking(ctx context.Context, hub connection, req resource.ModifyPlanRequest) (diags diag.Diagnostics) {
	var before, after []string
	at := path.Root("revoked_nodes")
	if req.State.Raw.IsNull() || req.State.GetAttribute(ctx, at, &before).HasError() {
		return nil
	}
	if req.Plan.GetAttribute(ctx, at, &after).HasError() {
		diags.AddWarning("Live sandboxes may end, since revoked_nodes is not yet known", filesAreLost)
		return diags
	}
	for _, name := range after {
		if slices.Contains(before, name) {
			continue
		}
		how := " will end, because node " + name + " is revoked"
		if count, err := countLive(ctx, hub, func(s api.Sandbox) bool { return s.Node == name }); err != nil {
			diags.AddWarning("Any live sandboxes"+how, "The hub could not be asked how many there are. "+filesAreLost)
		} else if count > 0 {
			diags.AddWarning(liveSandboxes(count)+how, filesAreLost)
		}
	}
	return diags
}
