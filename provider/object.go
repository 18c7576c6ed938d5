package provider

import (
	"maps"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

var unknownString = tftypes.NewValue(tftypes.String, tftypes.UnknownValue)

func isKnownObject(value tftypes.Value) bool {
	return value.IsKnown() && !value.IsNull() && value.Type().Is(tftypes.Object{})
}

// attributesOf returns a copy of the entries of an object or a map, and none
// for one that is null or unknown.
func attributesOf(object tftypes.Value) map[string]tftypes.Value {
	var attributes map[string]tftypes.Value
	_ = object.As(&attributes)
	return maps.Clone(attributes)
}

func withAttribute(object tftypes.Value, name string, value tftypes.Value) tftypes.Value {
	attributes := attributesOf(object)
	attributes[name] = value
	return tftypes.NewValue(object.Type(), attributes)
}

// stringAt is empty for an attribute that is null or unknown.
func stringAt(object tftypes.Value, name string) (text string) {
	_ = attributesOf(object)[name].As(&text)
	return text
}

// fillNulls gives each null attribute, at any depth, its value in fallback.
func fillNulls(value, fallback tftypes.Value) tftypes.Value {
	if value.IsNull() {
		return fallback
	}
	if !isKnownObject(value) || !isKnownObject(fallback) {
		return value
	}
	attributes := attributesOf(value)
	for name, other := range attributesOf(fallback) {
		attributes[name] = fillNulls(attributes[name], other)
	}
	return tftypes.NewValue(value.Type(), attributes)
}
