package provider

import (
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// An equivalence reports whether two objects are valid and mean the same.
type equivalence func(a, b tftypes.Value) bool

// respell returns value with each attribute as preferred has it, wherever that
// changes no meaning. It tries them one at a time in the whole object, because
// what one field means can depend on another.
func (same equivalence) respell(value, preferred tftypes.Value) tftypes.Value {
	if !isKnownObject(value) || !isKnownObject(preferred) {
		return value
	}
	others := attributesOf(preferred)
	for _, name := range slices.Sorted(maps.Keys(others)) {
		own, other := attributesOf(value)[name], others[name]
		if isKnownObject(own) {
			nested := equivalence(func(a, b tftypes.Value) bool {
				return same(withAttribute(value, name, a), withAttribute(value, name, b))
			})
			value = withAttribute(value, name, nested.respell(own, other))
		} else if own.IsFullyKnown() && !own.Equal(other) {
			if respelled := withAttribute(value, name, other); same(value, respelled) {
				value = respelled
			}
		}
	}
	return value
}

// keepPrior returns value in the spelling of the prior state, so that only a
// change of meaning shows as a diff. It never takes a null from the state:
// Terraform lets no plan answer a written value with one.
func (same equivalence) keepPrior(value, prior tftypes.Value) tftypes.Value {
	return fillNulls(same.respell(value, prior), value)
}
