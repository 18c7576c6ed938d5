package provider

import "github.com/hashicorp/terraform-plugin-framework/resource/schema"

var workshopSchema = schema.Schema{
	MarkdownDescription: "A key that lets people in, the profiles on offer, a number of seats and an optional time window.",
	Attributes: map[string]schema.Attribute{
		"name": nameAttribute("Changing it replaces the workshop, which deletes its seats and their sandboxes."),
		"key": schema.StringAttribute{
			Optional:            true,
			Computed:            true,
			Sensitive:           true,
			MarkdownDescription: "What participants type; case and outer spaces do not matter. If it is left out, the workshop keeps the key that it has, or the hub makes one.",
		},
		"profiles":  optionalList("The names of the profiles on offer. Default: the hub's `default_profile`."),
		"seats":     optionalNumber("The most sandboxes at once; others wait in line. Default: no limit."),
		"opens_at":  optionalString("When the workshop opens, in RFC 3339, such as `\"2027-03-01T09:00:00+01:00\"`. Default: at once."),
		"closes_at": optionalString("When the workshop closes, in RFC 3339. Default: never."),
		"join_url":  schema.StringAttribute{Computed: true, MarkdownDescription: "Where participants type the key."},
	},
}
