package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

type profileResource struct{ definition }

func (*profileResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = profileSchema
}

func (r *profileResource) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	_, err := parseProfile(req.Config.Raw)
	resp.Diagnostics.Append(r.report("validate", err)...)
}

func (r *profileResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	name, in := inputOf(req.Config.Raw, "version")
	wanted, err := profile.Parse(name, in)
	if err != nil {
		resp.Diagnostics.Append(r.report("plan", err)...)
		return
	}
	defaults, err := profileState(ctx, wanted, wanted.Version)
	if err != nil {
		resp.Diagnostics.Append(r.report("plan", err)...)
		return
	}
	if slices.Contains(in.Unknown, "cpu") {
		defaults = withAttribute(defaults, "cpu_reserve", unknownString)
	}
	if slices.ContainsFunc(in.Unknown, shapesSandbox) {
		defaults = withAttribute(defaults, "version", unknownString)
	}
	resp.Plan.Raw = sameProfile.keepPrior(fillNulls(req.Config.Raw, defaults), req.State.Raw)

	version := stringAt(resp.Plan.Raw, "version")
	if name == stringAt(req.State.Raw, "name") && version != stringAt(req.State.Raw, "version") {
		resp.Diagnostics.Append(warnOfDrift(ctx, r.hub, name, version)...)
	}
}

func shapesSandbox(field string) bool {
	return field != "name" && profile.Shapes(field)
}

func (r *profileResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	client, err := r.hub.client()
	if err == nil {
		name := stringAt(req.Plan.Raw, "name")
		existing, getErr := client.Profile(ctx, name)
		err = r.checkFree(name, existing.ReadOnly, getErr)
	}
	if err == nil {
		err = r.put(ctx, req.Plan.Raw, req.Config.Raw, &resp.Diagnostics)
	}
	if resp.Diagnostics.Append(r.report("create", err)...); err == nil {
		resp.State.Raw = req.Plan.Raw
	}
}

func (r *profileResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	err := r.put(ctx, req.Plan.Raw, req.Config.Raw, &resp.Diagnostics)
	if resp.Diagnostics.Append(r.report("update", err)...); err == nil {
		resp.State.Raw = req.Plan.Raw
	}
}

// put sends the plan, which honours ignore_changes, in the config's spelling,
// which leaves defaults to the hub.
func (r *profileResource) put(ctx context.Context, plan, config tftypes.Value, diags *diag.Diagnostics) error {
	p, err := parseProfile(sameProfile.respell(plan, config))
	if err != nil {
		return err
	}
	client, err := r.hub.client()
	if err != nil {
		return err
	}
	held, err := client.PutProfile(ctx, p.Name, p.Spec)
	passOnWarnings(held, diags)
	return err
}

func passOnWarnings(held api.Profile, diags *diag.Diagnostics) {
	if held.Unavailable != "" {
		diags.AddWarning(fmt.Sprintf("Profile %q is never offered", held.Name), held.Unavailable)
	}
	if held.Warning != "" {
		diags.AddWarning(fmt.Sprintf("Profile %q has a limitation", held.Name), held.Warning)
	}
}

func (r *profileResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	if r.hub.unknown {
		return
	}
	var held api.Profile
	client, err := r.hub.client()
	if err == nil {
		held, err = client.Profile(ctx, stringAt(req.State.Raw, "name"))
	}
	switch {
	case api.IsNotFound(err):
		resp.State.RemoveResource(ctx)
	case err != nil:
		resp.Diagnostics.Append(r.reportRefresh(err, stringAt(req.State.Raw, "version") == "")...)
	default:
		passOnWarnings(held, &resp.Diagnostics)
		state, err := heldProfileState(ctx, held)
		if resp.Diagnostics.Append(r.report("read", err)...); err == nil {
			resp.State.Raw = sameProfile.keepPrior(state, req.State.Raw)
		}
	}
}

const orderAdvice = `By default, Terraform deletes a profile before it updates a workshop.
To rename the profile, add this to its resource and apply again:

  lifecycle { create_before_destroy = true }

To remove it, keep its resource for one apply that changes the workshop, and remove it in the next.`

func (r *profileResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	name := stringAt(req.State.Raw, "name")
	client, err := r.hub.client()
	if err == nil {
		err = client.DeleteProfile(ctx, name)
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusConflict {
		// The other conflict is a read-only profile, which no order helps.
		if held, getErr := client.Profile(ctx, name); getErr == nil && !held.ReadOnly {
			err = fmt.Errorf("%w\n\n%s", err, orderAdvice)
		}
	}
	if !api.IsNotFound(err) {
		resp.Diagnostics.Append(r.report("delete", err)...)
	}
}
