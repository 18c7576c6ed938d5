package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"github.com/sandhub/sandhub/hubserver/api"
)

type sandboxesSource struct{ source }

type sandboxesState struct {
	Profile   *string        `tfsdk:"profile"`
	Workshop  *string        `tfsdk:"workshop"`
	Sandboxes []sandboxState `tfsdk:"sandboxes"`
	Drifted   int64          `tfsdk:"drifted"`
}

type sandboxState struct {
	ID       string  `tfsdk:"id"`
	Owner    string  `tfsdk:"owner"`
	State    string  `tfsdk:"state"`
	Workshop string  `tfsdk:"workshop"`
	Profile  string  `tfsdk:"profile"`
	Version  string  `tfsdk:"version"`
	Drift    *string `tfsdk:"drift"`
}

func (*sandboxesSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "The live sandboxes, with their drift. The warm pool is left out, since it renews itself.",
		Attributes: map[string]schema.Attribute{
			"profile":  schema.StringAttribute{Optional: true, MarkdownDescription: "Only those of this profile."},
			"workshop": schema.StringAttribute{Optional: true, MarkdownDescription: "Only those of this workshop."},
			"drifted":  schema.Int64Attribute{Computed: true, MarkdownDescription: "How many of them have drifted."},
			"sandboxes": schema.ListNestedAttribute{Computed: true, MarkdownDescription: "Oldest first.", NestedObject: schema.NestedAttributeObject{
				Attributes: map[string]schema.Attribute{
					"id":       computedString("As the API takes it."),
					"owner":    computedString("The name of its seat, or the user whom it serves."),
					"state":    computedString("`queued`, `starting` or `running`."),
					"workshop": computedString("The workshop's name. It is empty for a kernel or a job."),
					"profile":  computedString("The profile's name."),
					"version":  computedString("The version of the profile that it started with."),
					"drift":    computedString("How the profile has changed since, or null."),
				},
			}},
		},
	}
}

func (s *sandboxesSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var state sandboxesState
	for name, filter := range map[string]**string{"profile": &state.Profile, "workshop": &state.Workshop} {
		resp.Diagnostics.Append(req.Config.GetAttribute(ctx, attributePath(name), filter)...)
	}
	var all []api.Sandbox
	client, err := s.hub.client()
	if err == nil {
		all, err = client.Sandboxes(ctx)
	}
	if err != nil {
		resp.Diagnostics.AddError("Cannot list the sandboxes", err.Error())
		return
	}
	passes := func(filter *string, value string) bool { return filter == nil || *filter == value }
	state.Sandboxes = []sandboxState{}
	for _, box := range all {
		if !isLive(box) || !passes(state.Profile, box.Profile) || !passes(state.Workshop, box.Workshop) {
			continue
		}
		state.Sandboxes = append(state.Sandboxes, sandboxState{
			ID: box.ID, Owner: box.Owner, State: string(box.State), Workshop: box.Workshop,
			Profile: box.Profile, Version: box.StartedWith.Version, Drift: box.Drift,
		})
		if box.Drift != nil {
			state.Drifted++
		}
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}
