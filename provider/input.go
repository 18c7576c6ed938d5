package provider

import (
	"encoding/json"
	"math/big"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/sandhub/sandhub/internal/definition/fields"
)

// inputOf turns a resource's config, plan or state into what the shared
// validation reads. computed are the attributes that only the hub sets.
func inputOf(object tftypes.Value, computed ...string) (name string, in fields.Input) {
	attributes := attributesOf(object)
	for _, name := range computed {
		delete(attributes, name)
	}
	in.Values = encodeAttributes(attributes, "", &in.Unknown)
	delete(in.Values, "name")
	if name = stringAt(object, "name"); !attributes["name"].IsKnown() {
		name = "(known after apply)"
	}
	return name, in
}

// encodeAttributes counts a list or map with an unknown element as unknown.
func encodeAttributes(attributes map[string]tftypes.Value, prefix string, unknown *[]string) map[string]json.RawMessage {
	encoded := map[string]json.RawMessage{}
	for name, value := range attributes {
		switch {
		case isKnownObject(value):
			encoded[name], _ = json.Marshal(encodeAttributes(attributesOf(value), prefix+name+".", unknown))
		case value.IsFullyKnown():
			encoded[name] = encode(value)
		default:
			*unknown = append(*unknown, prefix+name)
		}
	}
	return encoded
}

// encode gives a known value as JSON.
func encode(value tftypes.Value) (encoded json.RawMessage) {
	var (
		text   string
		truth  bool
		number big.Float
		list   []tftypes.Value
	)
	switch {
	case value.IsNull():
		encoded = json.RawMessage("null")
	case value.As(&text) == nil:
		encoded, _ = json.Marshal(text)
	case value.As(&truth) == nil:
		encoded, _ = json.Marshal(truth)
	case value.As(&number) == nil:
		// As text, because Terraform has an infinity and JSON has none.
		encoded, _ = json.Marshal(number.Text('f', -1))
	case value.As(&list) == nil:
		items := make([]json.RawMessage, len(list))
		for i, item := range list {
			items[i] = encode(item)
		}
		encoded, _ = json.Marshal(items)
	default:
		encoded, _ = json.Marshal(encodeAttributes(attributesOf(value), "", new([]string)))
	}
	return encoded
}
