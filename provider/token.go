package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/setdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/setplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/definition/identity"
)

type tokenResource struct{ definition }

func (*tokenResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	stable := []planmodifier.String{stringplanmodifier.UseStateForUnknown()}
	resp.Schema = schema.Schema{
		MarkdownDescription: "A user's token for the compute API. Destroying it revokes it.",
		Attributes: map[string]schema.Attribute{
			"user": schema.StringAttribute{
				Required: true, PlanModifiers: []planmodifier.String{sameUser{}, stringplanmodifier.RequiresReplace()},
				MarkdownDescription: "Who owns the notebooks and jobs that it makes. A change makes a new token.",
			},
			"groups": schema.SetAttribute{
				ElementType: types.StringType, Optional: true, Computed: true,
				Default:             setdefault.StaticValue(types.SetValueMust(types.StringType, []attr.Value{})),
				PlanModifiers:       []planmodifier.Set{setplanmodifier.RequiresReplace()},
				MarkdownDescription: "Checked against profiles' `allowed_groups`. A change makes a new token.",
			},
			"id": schema.StringAttribute{Computed: true, PlanModifiers: stable, MarkdownDescription: "Names the token, and is no secret."},
			"token": schema.StringAttribute{
				Computed: true, Sensitive: true, PlanModifiers: stable,
				MarkdownDescription: "The secret. The hub keeps only its hash, so after an import it is null.",
			},
		},
	}
}

// sameUser keeps the state's spelling of a name, which after an import is the hub's.
type sameUser struct{}

func (sameUser) Description(context.Context) string { return "Case and outer spaces do not matter." }

func (s sameUser) MarkdownDescription(ctx context.Context) string { return s.Description(ctx) }

func (sameUser) PlanModifyString(_ context.Context, req planmodifier.StringRequest, resp *planmodifier.StringResponse) {
	wanted, err := identity.User(req.PlanValue.ValueString())
	if held, _ := identity.User(req.StateValue.ValueString()); err == nil && wanted == held {
		resp.PlanValue = req.StateValue
	}
}

func parseToken(object tftypes.Value) (api.TokenSpec, error) {
	_, in := inputOf(object, "id", "token")
	return identity.ParseToken(in)
}

func (r *tokenResource) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	_, err := parseToken(req.Config.Raw)
	resp.Diagnostics.Append(r.report("validate", err)...)
}

func (r *tokenResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var issued api.Token
	client, err := r.hub.client()
	if err == nil {
		issued.TokenSpec, err = parseToken(req.Plan.Raw)
	}
	if err == nil {
		issued, err = client.CreateToken(ctx, issued.TokenSpec)
	}
	if resp.Diagnostics.Append(r.report("create", err)...); err == nil {
		resp.State.Raw = withAttribute(req.Plan.Raw, "id", tftypes.NewValue(tftypes.String, issued.ID))
		resp.State.Raw = withAttribute(resp.State.Raw, "token", tftypes.NewValue(tftypes.String, issued.Secret))
	}
}

// Update is never called, since every change replaces the token.
func (*tokenResource) Update(context.Context, resource.UpdateRequest, *resource.UpdateResponse) {}

func (r *tokenResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	if r.hub.unknown {
		return
	}
	var held api.Token
	client, err := r.hub.client()
	if err == nil {
		held, err = client.GetToken(ctx, stringAt(req.State.Raw, "id"))
	}
	switch imported := stringAt(req.State.Raw, "user") == ""; {
	case api.IsNotFound(err):
		resp.State.RemoveResource(ctx)
	case err != nil:
		resp.Diagnostics.Append(r.reportRefresh(err, imported)...)
	case imported: // otherwise the state is right, since a token never changes
		resp.Diagnostics.Append(slices.Concat(
			resp.State.SetAttribute(ctx, path.Root("user"), held.User), resp.State.SetAttribute(ctx, path.Root("groups"), held.Groups))...)
	}
}

func (r *tokenResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	client, err := r.hub.client()
	if err == nil {
		err = client.RevokeToken(ctx, stringAt(req.State.Raw, "id"))
	}
	if !api.IsNotFound(err) {
		resp.Diagnostics.Append(r.report("revoke", err)...)
	}
}

func (r *tokenResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	r.importInto(ctx, "id", nil, req, resp)
}
