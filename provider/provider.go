// Package provider is the Terraform provider. It validates with the hub's own
// packages, and reaches the hub only through its API.
package provider

import (
	"context"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// New returns the constructor of the provider.
func New(version string) func() provider.Provider {
	return func() provider.Provider { return &sandhub{version: version} }
}

type sandhub struct{ version string }

func (p *sandhub) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "sandhub", p.version
}

func (*sandhub) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Sets up a sandhub hub, and declares its profiles and workshops.",
		Attributes: map[string]schema.Attribute{
			"endpoint": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "The hub's URL, such as `https://lab.example.org`. Default: `SANDHUB_ENDPOINT`.",
			},
			"token": schema.StringAttribute{
				Optional:            true,
				Sensitive:           true,
				MarkdownDescription: "The hub's API token. Default: `SANDHUB_API_TOKEN`.",
			},
		},
	}
}

// Configure makes no call and refuses nothing, since the same apply may create the hub.
func (*sandhub) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	var config struct {
		Endpoint types.String `tfsdk:"endpoint"`
		Token    types.String `tfsdk:"token"`
	}
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	resp.ResourceData = connection{
		endpoint: orVariable(config.Endpoint, "SANDHUB_ENDPOINT"),
		token:    orVariable(config.Token, "SANDHUB_API_TOKEN"),
		unknown:  config.Endpoint.IsUnknown() || config.Token.IsUnknown(),
	}
	resp.DataSourceData = resp.ResourceData
}

func orVariable(value types.String, variable string) string {
	if value.IsNull() {
		return strings.TrimSpace(os.Getenv(variable))
	}
	return strings.TrimSpace(value.ValueString())
}

func (*sandhub) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		func() resource.Resource { return &hostResource{} },
		func() resource.Resource { return &profileResource{definition{kind: "profile"}} },
		func() resource.Resource { return &roleResource{} },
		func() resource.Resource { return &tokenResource{definition{kind: "token"}} },
		func() resource.Resource { return &workshopResource{definition{kind: "workshop"}} },
	}
}

func (*sandhub) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		func() datasource.DataSource { return &profilesSource{source{name: "profiles"}} },
		func() datasource.DataSource { return &sandboxesSource{source{name: "sandboxes"}} },
	}
}
