package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/definition/workshop"
)

type workshopResource struct{ definition }

// madeByHub are unknown until the workshop exists, and stable from then on.
var madeByHub = []string{"key", "join_url"}

func (*workshopResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = workshopSchema
}

func (r *workshopResource) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	w, err := parseWorkshop(req.Config.Raw)
	resp.Diagnostics.Append(r.report("validate", err)...)

	// The hub would make a key, but Terraform would insist on showing the blank one.
	key := attributesOf(req.Config.Raw)["key"]
	if key.IsKnown() && !key.IsNull() && workshop.FoldKey(stringAt(req.Config.Raw, "key")) == "" {
		blank := fields.NewReader(fields.Input{})
		blank.Refuse("key", "is blank. Write a short phrase, or null for the hub to make one.")
		resp.Diagnostics.Append(r.report("validate", blank.Finish(`workshop "`+w.Name+`"`))...)
	}
}

func (r *workshopResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	resp.Diagnostics.Append(warnOfWorkshopEnding(ctx, r.hub, req.State.Raw, req.Plan.Raw)...)
	if req.Plan.Raw.IsNull() {
		return
	}
	defaults := workshopObject(ctx, api.Workshop{}, &resp.Diagnostics)
	for _, name := range madeByHub {
		value, exists := attributesOf(req.State.Raw)[name]
		if !exists {
			value = unknownString
		}
		defaults = withAttribute(defaults, name, value)
	}
	resp.Plan.Raw = sameWorkshop.keepPrior(fillNulls(req.Config.Raw, defaults), req.State.Raw)
}

func (r *workshopResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	client, err := r.hub.client()
	if err == nil {
		name := stringAt(req.Plan.Raw, "name")
		existing, getErr := client.Workshop(ctx, name)
		err = r.checkFree(name, existing.ReadOnly, getErr)
	}
	var created api.Workshop
	if err == nil {
		created, err = r.put(ctx, req.Plan.Raw)
	}
	if resp.Diagnostics.Append(r.report("create", err)...); err != nil {
		return
	}
	resp.Diagnostics.Append(warnOfSeats(ctx, r.hub, created)...)
	held := attributesOf(workshopObject(ctx, created, &resp.Diagnostics))
	resp.State.Raw = req.Plan.Raw
	for name, planned := range attributesOf(req.Plan.Raw) {
		if !planned.IsKnown() {
			resp.State.Raw = withAttribute(resp.State.Raw, name, held[name])
		}
	}
}

func (r *workshopResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	updated, err := r.put(ctx, req.Plan.Raw)
	if resp.Diagnostics.Append(r.report("update", err)...); err == nil {
		resp.Diagnostics.Append(warnOfSeats(ctx, r.hub, updated)...)
		resp.State.Raw = req.Plan.Raw
	}
}

func (r *workshopResource) put(ctx context.Context, plan tftypes.Value) (api.Workshop, error) {
	w, err := parseWorkshop(plan)
	if err != nil {
		return w, err
	}
	client, err := r.hub.client()
	if err != nil {
		return w, err
	}
	return client.PutWorkshop(ctx, w.Name, w.WorkshopSpec)
}

func (r *workshopResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	if r.hub.unknown {
		return
	}
	var held api.Workshop
	client, err := r.hub.client()
	if err == nil {
		held, err = client.Workshop(ctx, stringAt(req.State.Raw, "name"))
	}
	switch {
	case api.IsNotFound(err):
		resp.State.RemoveResource(ctx)
	case err != nil:
		resp.Diagnostics.Append(r.reportRefresh(err, stringAt(req.State.Raw, "join_url") == "")...)
	default:
		state := workshopObject(ctx, held, &resp.Diagnostics)
		resp.State.Raw = sameWorkshop.keepPrior(state, req.State.Raw)
	}
}

func (r *workshopResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	client, err := r.hub.client()
	if err == nil {
		err = client.DeleteWorkshop(ctx, stringAt(req.State.Raw, "name"))
	}
	if !api.IsNotFound(err) {
		resp.Diagnostics.Append(r.report("delete", err)...)
	}
}
