//go:build e2e

package provider_test

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"
)

func TestWorkshopIsCreatedImportedUpdatedAndDestroyed(t *testing.T) {
	hub := startHub(t)
	var generated string
	run(t,
		resource.TestStep{
			Config:           config(hub.URL, labWith(""), introWith(`seats = 2`)),
			ConfigPlanChecks: plans(plancheck.ExpectSensitiveValue(intro, tfjsonpath.New("key"))),
			Check: resource.ComposeTestCheckFunc(
				then(func() { generated = *heldWorkshop(t, hub, "intro").Key }),
				resource.TestCheckResourceAttrPtr(intro, "key", &generated),
			),
		},
		importByName(intro, "intro"),
		resource.TestStep{
			Config: config(hub.URL, labWith(""), introWith(`seats = 3`)),
			ConfigPlanChecks: plans(
				plancheck.ExpectKnownValue(intro, tfjsonpath.New("key"), knownvalue.NotNull()),
				plancheck.ExpectKnownValue(intro, tfjsonpath.New("join_url"), knownvalue.StringExact(hub.URL+"/hub/login")),
			),
			Check: then(func() {
				expectSpec(t, heldWorkshop(t, hub, "intro").WorkshopSpec, `{"key": "`+generated+`", "profiles": ["lab"], "seats": 3}`)
			}),
		},
		resource.TestStep{
			Config: config(hub.URL, labWith(""), introWith(`key = "open sesame"`)),
			Check: then(func() {
				expectSpec(t, heldWorkshop(t, hub, "intro").WorkshopSpec, `{"key": "open sesame", "profiles": ["lab"]}`)
			}),
		},
		noChange(config(hub.URL, labWith(""), introWith(""))),
	)
	// The hub keeps a profile for as long as a workshop offers it, so both are gone.
	expectProfiles(t, hub)
}
