package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/sandhub/sandhub/internal/definition/profile"
)

var profileSchema = newProfileSchema()

func newProfileSchema() schema.Schema {
	attributes := attributesFor(profile.Fields())
	attributes["name"] = nameAttribute("Changing it replaces the profile.")
	attributes["version"] = schema.StringAttribute{
		Computed:            true,
		MarkdownDescription: "A hash of the fields that shape a sandbox. It is known at plan time when they are.",
	}
	return schema.Schema{
		MarkdownDescription: "A named shape for sandboxes and, optionally, the web app that they run.",
		Attributes:          attributes,
	}
}

func attributesFor(declared []profile.Field) map[string]schema.Attribute {
	attributes := map[string]schema.Attribute{}
	for _, f := range declared {
		switch f.Type() {
		case profile.Text:
			attributes[f.Name] = optionalString(f.Doc)
		case profile.Number:
			attributes[f.Name] = optionalNumber(f.Doc)
		case profile.Bool:
			attributes[f.Name] = optionalBool(f.Doc)
		case profile.List:
			attributes[f.Name] = optionalList(f.Doc)
		case profile.Map:
			attributes[f.Name] = optionalMap(f.Doc)
		case profile.Object:
			attributes[f.Name] = schema.SingleNestedAttribute{Optional: true, MarkdownDescription: f.Doc, Attributes: attributesFor(f.Nested())}
		}
	}
	return attributes
}
