package provider

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

// profileState holds every fixed default, since Terraform would otherwise show
// a diff from null when one is written out.
func profileState(ctx context.Context, p *profile.Profile, version string) (tftypes.Value, error) {
	values := p.Explicit()
	values["name"], _ = json.Marshal(p.Name)
	values["version"], _ = json.Marshal(version)
	encoded, _ := json.Marshal(values)
	return tfprotov6.DynamicValue{JSON: encoded}.Unmarshal(profileSchema.Type().TerraformType(ctx))
}

// heldProfileState has the hub's version, which may count fields that this provider does not know.
func heldProfileState(ctx context.Context, held api.Profile) (tftypes.Value, error) {
	return profileState(ctx, profile.Load(held.Name, held.ProfileSpec), held.Version)
}

func parseProfile(object tftypes.Value) (*profile.Profile, error) {
	return profile.Parse(inputOf(object, "version"))
}

var sameProfile equivalence = func(a, b tftypes.Value) bool {
	first, errFirst := parseProfile(a)
	second, errSecond := parseProfile(b)
	return errFirst == nil && errSecond == nil && first.Name == second.Name &&
		stringAt(a, "version") == stringAt(b, "version") && slices.Equal(first.Settings(), second.Settings())
}
