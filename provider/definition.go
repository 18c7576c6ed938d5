package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/definition/fields"
)

// definition is what the resources that a hub holds by name have in common.
type definition struct {
	kind string // such as "profile"
	hub  connection
}

func (d *definition) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + d.kind
}

func (d *definition) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	d.hub, _ = req.ProviderData.(connection) // absent during validation
}

func (d *definition) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	r := fields.NewReader(fields.Input{})
	r.CheckName("name", req.ID)
	d.importInto(ctx, "name", r.Finish(d.kind), req, resp)
}

// importInto refuses an unknown endpoint. Read lets one pass, which would import only this attribute.
func (d *definition) importInto(ctx context.Context, attribute string, badID error, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	_, err := d.hub.client()
	resp.Diagnostics.Append(d.report("import", errors.Join(err, badID))...)
	resource.ImportStatePassthroughID(ctx, path.Root(attribute), req, resp)
}

// checkFree judges the answer to a GET before a create, since a PUT overwrites.
// A read-only definition passes, for the hub to refuse in its own words.
func (d *definition) checkFree(name string, readOnly bool, getErr error) error {
	if api.IsNotFound(getErr) || readOnly {
		return nil
	}
	if getErr != nil {
		return getErr
	}
	return fmt.Errorf("%s %q already exists on the hub. Choose another name, or import it:\n\n  terraform import sandhub_%[1]s.<label> %[2]s", d.kind, name)
}

// report puts each problem with a field on its attribute.
func (d *definition) report(verb string, err error) (diags diag.Diagnostics) {
	if invalid, ok := errors.AsType[*fields.Error](err); ok {
		for _, problem := range invalid.Problems {
			diags.AddAttributeError(attributePath(problem.Field), "Invalid "+d.kind, invalid.Line(problem))
		}
		return diags
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		err = fmt.Errorf("%w\n\nCheck that the hub is running, and that the provider's endpoint is its URL.", err)
	}
	if err != nil {
		diags.AddError(fmt.Sprintf("Cannot %s the %s", verb, d.kind), err.Error())
	}
	return diags
}

// reportRefresh lets a plan go on without the hub, since the same apply may repair
// it or give it its new token. An import has no state to keep.
func (d *definition) reportRefresh(err error, imported bool) (diags diag.Diagnostics) {
	_, unusable := d.hub.client()
	refusal, refused := errors.AsType[*api.Error](err)
	switch {
	case imported || unusable != nil || (refused && refusal.Status != http.StatusUnauthorized):
		return d.report("read", err)
	case refused:
		diags.AddWarning("The hub does not take the provider's token",
			fmt.Sprintf("That is as it should be if this apply gives the hub a new one. Otherwise correct it.\n\nThe %s's state is kept as it was.", d.kind))
	default:
		diags.AddWarning("Cannot reach the hub", fmt.Sprintf("%v\n\nThe %s's state is kept as it was.", err, d.kind))
	}
	return diags
}

func attributePath(field string) path.Path {
	at := path.Empty()
	for name := range strings.SplitSeq(field, ".") {
		at = at.AtName(name)
	}
	return at
}
