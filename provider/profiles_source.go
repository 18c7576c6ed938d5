package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/sandhub/sandhub/hubserver/api"
)

type profilesSource struct{ source }

func (*profilesSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Every profile of the hub, whoever declared it.",
		Attributes: map[string]schema.Attribute{
			"profiles": schema.MapAttribute{
				Computed: true, ElementType: profileSchema.Type(),
				MarkdownDescription: "By name, each with the attributes of the resource `sandhub_profile`.",
			},
		},
	}
}

func (s *profilesSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var all []api.Profile
	client, err := s.hub.client()
	if err == nil {
		all, err = client.Profiles(ctx)
	}
	if err != nil {
		resp.Diagnostics.AddError("Cannot list the profiles", err.Error())
		return
	}
	byName := map[string]tftypes.Value{}
	for _, held := range all {
		if byName[held.Name], err = heldProfileState(ctx, held); err != nil {
			resp.Diagnostics.AddError("Cannot read the profile "+held.Name, err.Error())
			return
		}
	}
	profiles := tftypes.NewValue(tftypes.Map{ElementType: profileSchema.Type().TerraformType(ctx)}, byName)
	resp.State.Raw = withAttribute(req.Config.Raw, "profiles", profiles)
}
