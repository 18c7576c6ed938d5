package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// Optional attributes are computed too, because only then may a plan hold a
// default for one that is left out. ModifyPlan gives each its value.

func optionalString(description string) schema.Attribute {
	return schema.StringAttribute{Optional: true, Computed: true, MarkdownDescription: description}
}

// optionalNumber takes fractions, so that the shared validation is what refuses them.
func optionalNumber(description string) schema.Attribute {
	return schema.NumberAttribute{Optional: true, Computed: true, MarkdownDescription: description}
}

func optionalBool(description string) schema.Attribute {
	return schema.BoolAttribute{Optional: true, Computed: true, MarkdownDescription: description}
}

func optionalList(description string) schema.Attribute {
	return schema.ListAttribute{ElementType: types.StringType, Optional: true, Computed: true, MarkdownDescription: description}
}

func optionalMap(description string) schema.Attribute {
	return schema.MapAttribute{ElementType: types.StringType, Optional: true, Computed: true, MarkdownDescription: description}
}

func nameAttribute(effectOfChange string) schema.Attribute {
	return schema.StringAttribute{
		Required:            true,
		PlanModifiers:       []planmodifier.String{stringplanmodifier.RequiresReplace()},
		MarkdownDescription: "Up to 63 lower-case letters, digits, dots, dashes and underscores. " + effectOfChange,
	}
}
