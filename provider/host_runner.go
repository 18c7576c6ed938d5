package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

const (
	nomadRunner  = "nomad"
	dockerRunner = "docker"
)

func runnerOf(attribute *string) string {
	if attribute == nil {
		return nomadRunner
	}
	return *attribute
}

// dockerInACluster reads single attributes, since a cluster's addresses and join tokens are seldom known at the plan.
func dockerInACluster(ctx context.Context, config tfsdk.Config) bool {
	var runner, url, join types.String
	var nodes, revoked types.Set
	for name, into := range map[string]any{"runner": &runner, "url": &url, "join_token": &join, "nodes": &nodes, "revoked_nodes": &revoked} {
		config.GetAttribute(ctx, path.Root(name), into)
	}
	joins := join.ValueString() != "" || (join.IsUnknown() && url.IsNull())
	return runner.ValueString() == dockerRunner && (joins || len(nodes.Elements())+len(revoked.Elements()) > 0)
}

// warnOfSwitching says how many sandboxes a change of runner ends.
func warnOfSwitching(ctx context.Context, req resource.ModifyPlanRequest) diag.Diagnostics {
	var have hostModel
	var runner, host types.String
	if req.State.Raw.IsNull() || req.State.Get(ctx, &have).HasError() {
		return nil
	}
	req.Plan.GetAttribute(ctx, path.Root("runner"), &runner)
	req.Plan.GetAttribute(ctx, path.Root("ssh").AtName("host"), &host)
	switch want := runnerOf(runner.ValueStringPointer()); {
	case host.ValueString() != "" && host.ValueString() != have.SSH.Host: // the old machine is left as it is
	case runner.IsUnknown():
		return warnOfHostEnding(ctx, have, "may end, since the runner of "+have.SSH.Host+" is not yet known")
	case want != runnerOf(have.Runner):
		return warnOfHostEnding(ctx, have, "will end, because the runner of "+have.SSH.Host+" changes to "+want)
	}
	return nil
}
