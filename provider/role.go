package provider

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

type roleResource struct{}

func (*roleResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_sandbox_role"
}

func (*roleResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var m roleModel
	if resp.Diagnostics.Append(req.Plan.Get(ctx, &m)...); resp.Diagnostics.HasError() {
		return
	}
	role, err := m.open(ctx)
	if err == nil {
		err = untilConsistent(ctx, func() error {
			made, err := role.create(ctx, m.Principal.ValueString())
			m.ARN = types.StringValue(made)
			return err
		})
	}
	if err == nil {
		// Saved first, so that a role that gets no policy is not forgotten.
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
		err = m.correctUntilConsistent(ctx, role)
	}
	resp.Diagnostics.Append(m.report("create", err)...)
}

func (*roleResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var m roleModel
	if resp.Diagnostics.Append(req.Plan.Get(ctx, &m)...); resp.Diagnostics.HasError() {
		return
	}
	role, err := m.open(ctx)
	if err == nil {
		err = m.correctUntilConsistent(ctx, role)
	}
	if resp.Diagnostics.Append(m.report("update", err)...); err == nil {
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
	}
}

func (*roleResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var m roleModel
	if resp.Diagnostics.Append(req.State.Get(ctx, &m)...); resp.Diagnostics.HasError() {
		return
	}
	switch err := m.refresh(ctx); {
	case isMissing(err):
		resp.State.RemoveResource(ctx)
	case err != nil:
		resp.Diagnostics.Append(m.report("read", err)...)
	default:
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
	}
}

func (*roleResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var m roleModel
	if resp.Diagnostics.Append(req.State.Get(ctx, &m)...); resp.Diagnostics.HasError() {
		return
	}
	role, err := m.open(ctx)
	if err == nil {
		err = untilConsistent(ctx, func() error { return role.remove(ctx) })
	}
	resp.Diagnostics.Append(m.report("delete", err)...)
}

func (*roleResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	if err := checkRoleName(req.ID); err != nil {
		resp.Diagnostics.AddError("Cannot import the role", err.Error())
		return
	}
	resource.ImportStatePassthroughID(ctx, path.Root("name"), req, resp)
}

func (m roleModel) open(ctx context.Context) (iamRole, error) {
	return openRole(ctx, m.Name.ValueString(), m.Principal.ValueString())
}

func (m roleModel) correctUntilConsistent(ctx context.Context, role iamRole) error {
	return untilConsistent(ctx, func() error {
		return role.correct(ctx, m.Principal.ValueString(), m.Warehouse.ValueString(), m.KMSKey.ValueString())
	})
}

// refresh puts an edit on its attribute if that can hold it, and otherwise among the repairs.
func (m *roleModel) refresh(ctx context.Context) error {
	role, err := m.open(ctx)
	if err != nil {
		return err
	}
	held, err := role.read(ctx)
	if err != nil {
		return err
	}
	if known, err := arn.Parse(m.ARN.ValueString()); err == nil && known.AccountID != held.arn.AccountID {
		return fmt.Errorf("The role is in the account %s, but the credentials are for %s. Set AWS_PROFILE to one for the first.", known.AccountID, held.arn.AccountID)
	}
	if held.principal != "" {
		m.Principal = types.StringValue(held.principal)
	}
	if held.warehouse != "" && !sameFolder(held.warehouse, m.Warehouse.ValueString()) {
		m.Warehouse = types.StringValue(held.warehouse)
	}
	if held.kmsKey != "" {
		m.KMSKey = types.StringValue(held.kmsKey)
	} else if held.warehouse != "" {
		m.KMSKey = types.StringNull()
	}
	m.ARN = types.StringValue(held.arn.String())
	m.Repairs, _ = types.ListValueFrom(ctx, types.StringType, held.repairs())
	return nil
}

func (m roleModel) report(verb string, err error) (diags diag.Diagnostics) {
	if err != nil {
		diags.AddError(fmt.Sprintf("Cannot %s the role %s", verb, m.Name), err.Error())
	}
	return diags
}
