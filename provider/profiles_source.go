package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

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

func (s *profilesSource) Read(ctx context.Context, _ datasource.ReadRequest, resp *datasource.ReadResponse) {
	var all []api.Profile
	client, err := s.hub.client()
	if err == nil {
		all, err = client.Profiles(ctx)
	}
	if err != nil {
		resp.Diagnostics.AddError("Cannot list the profiles", err.Error())
		return
	}
	byName := map[string]profileState{}
	for _, held := range all {
		byName[held.Name] = heldProfileState(held)
	}
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, attributePath("profiles"), byName)...)
}
