//go:build e2e

package provider_test

import (
	"context"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func importBlock(address, name string) string {
	return block("import", "to = "+address+`; id = "`+name+`"`)
}

func TestWhatWasMadeByHandIsImportedNotOverwritten(t *testing.T) {
	hub := startHub(t)
	putProfile(t, hub, "lab", `{"app": {}}`)
	putWorkshop(t, hub, "intro", `{"key": "Sesame", "profiles": ["lab"]}`)
	both := labWith(explicitDefaults) + introWith(`key = "sesame "`)
	run(t,
		resource.TestStep{Config: config(hub.URL, both), ExpectError: says(`profile "lab" already exists`, "terraform import sandhub_profile")},
		resource.TestStep{
			Config:           config(hub.URL, both, importBlock(lab, "lab")),
			ConfigPlanChecks: plans(plancheck.ExpectResourceAction(lab, plancheck.ResourceActionNoop)),
			ExpectError:      says(`workshop "intro" already exists`),
		},
		resource.TestStep{Config: config(hub.URL, both, importBlock(intro, "absent")), ExpectError: says("non-existent")},
		resource.TestStep{Config: config(hub.URL, both, importBlock(intro, "intro")), ConfigPlanChecks: plans(plancheck.ExpectEmptyPlan())},
	)
}

// afterPlan runs between a plan and its apply.
type afterPlan func()

func (f afterPlan) CheckPlan(context.Context, plancheck.CheckPlanRequest, *plancheck.CheckPlanResponse) {
	f()
}

func TestWhatWasDeletedElsewhereIsPlannedAgain(t *testing.T) {
	hub := startHub(t)
	deleteBoth := func() {
		must(t, hub.API.DeleteWorkshop(t.Context(), "intro"))
		must(t, hub.API.DeleteProfile(t.Context(), "lab"))
	}
	declared := config(hub.URL, labWith(""), introWith(""))
	run(t,
		resource.TestStep{Config: declared},
		resource.TestStep{PreConfig: deleteBoth, Config: declared, ConfigPlanChecks: plans(
			plancheck.ExpectResourceAction(lab, plancheck.ResourceActionCreate),
			plancheck.ExpectResourceAction(intro, plancheck.ResourceActionCreate),
		)},
		resource.TestStep{Config: config(hub.URL), ConfigPlanChecks: plans(afterPlan(deleteBoth))},
	)
}

func TestTheHubsFileIsReadOnly(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, hubtest.Options{Loopback: true, Config: `
		profile "lab" {}
		workshop "intro" { profiles = ["lab"] }`})
	run(t,
		resource.TestStep{Config: config(hub.URL, labWith("")), ExpectError: says(`profile "lab" is defined in the hub's config file`)},
		resource.TestStep{
			Config:      config(hub.URL, block(`resource "sandhub_workshop" "intro"`, `name = "intro"`)),
			ExpectError: says(`workshop "intro" is defined in the hub's config file`),
		},
	)
}
