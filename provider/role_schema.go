package provider

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

type roleModel struct {
	Name      types.String `tfsdk:"name"`
	Warehouse types.String `tfsdk:"warehouse"`
	Principal types.String `tfsdk:"trusted_principal_arn"`
	KMSKey    types.String `tfsdk:"kms_key_arn"`
	ARN       types.String `tfsdk:"arn"`
	Repairs   types.List   `tfsdk:"repairs"`
}

func (*roleResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "An IAM role for sandboxes, which only the hub may assume, and which only reads one folder in S3.",
		Attributes: map[string]schema.Attribute{
			"name": schema.StringAttribute{
				Required:            true,
				PlanModifiers:       []planmodifier.String{stringplanmodifier.RequiresReplace()},
				MarkdownDescription: "Up to 64 letters, digits and any of `_+=,.@-`. Changing it replaces the role.",
			},
			"warehouse": schema.StringAttribute{
				Required:            true,
				MarkdownDescription: "The folder, such as `s3://acme/warehouse`. A whole bucket, `..`, `*`, `?` and `$` are refused.",
			},
			"trusted_principal_arn": schema.StringAttribute{
				Required:            true,
				MarkdownDescription: "The IAM role or user that the hub runs as. A whole account is refused.",
			},
			"kms_key_arn": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "The KMS key that the warehouse is encrypted with, which the role may then use through S3. An alias is refused.",
			},
			"arn": schema.StringAttribute{
				Computed:            true,
				PlanModifiers:       []planmodifier.String{stringplanmodifier.UseStateForUnknown()},
				MarkdownDescription: "The role's ARN.",
			},
			"repairs": schema.ListAttribute{
				ElementType:         types.StringType,
				Computed:            true,
				MarkdownDescription: "What refresh found to be wrong. An apply empties it.",
			},
		},
	}
}

var (
	roleName     = regexp.MustCompile(`^[\w+=,.@-]{1,64}$`)
	principalARN = regexp.MustCompile(`^arn:aws(-[a-z]+)*:iam::\d{12}:(role|user)(/[\w+=,.@-]+)+$`)
)

func checkRoleName(name string) error {
	if !roleName.MatchString(name) {
		return fmt.Errorf(`%q is not a role's name. Write up to 64 letters, digits and any of _+=,.@-, such as "sandhub-sandbox".`, name)
	}
	return nil
}

func checkPrincipal(principal string) error {
	if !principalARN.MatchString(principal) {
		return fmt.Errorf(`%q is not one IAM role or user. Write the one that the hub runs as, such as "arn:aws:iam::123456789012:role/sandhub-hub".`, principal)
	}
	return nil
}

func checkWarehouse(warehouse string) error {
	_, err := readPolicy(warehouse, "", "aws")
	return err
}

func checkKMSKey(key string) error {
	if key == "" {
		return errors.New("is empty. Write a key's ARN, or leave it out.")
	}
	_, err := readPolicy("s3://any/folder", key, "aws")
	return err
}

// ValidateConfig passes over what is unknown. Terraform asks again when it is known.
func (*roleResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var m roleModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &m)...)
	validate := func(field string, value types.String, check func(string) error) {
		if value.IsNull() || value.IsUnknown() {
			return
		}
		if err := check(value.ValueString()); err != nil {
			resp.Diagnostics.AddAttributeError(path.Root(field), "Invalid sandbox role", field+" "+err.Error())
		}
	}
	validate("name", m.Name, checkRoleName)
	validate("warehouse", m.Warehouse, checkWarehouse)
	validate("kms_key_arn", m.KMSKey, checkKMSKey)
	validate("trusted_principal_arn", m.Principal, checkPrincipal)
}

// ModifyPlan plans no repairs, so that any that refresh found are a change.
func (*roleResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	var want, have roleModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &want)...)
	if !req.State.Raw.IsNull() {
		resp.Diagnostics.Append(req.State.Get(ctx, &have)...)
	}
	if sameFolder(want.Warehouse.ValueString(), have.Warehouse.ValueString()) {
		want.Warehouse = have.Warehouse
	}
	want.Repairs = types.ListValueMust(types.StringType, nil)
	resp.Diagnostics.Append(resp.Plan.Set(ctx, want)...)
}
