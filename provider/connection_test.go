//go:build e2e

package provider_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func TestPlanNeedsNoHub(t *testing.T) {
	hub := startHub(t)
	hub.Stop()
	declared := config(hub.URL, labWith(""), introWith(""))
	run(t,
		resource.TestStep{Config: declared, PlanOnly: true, ExpectNonEmptyPlan: true},
		resource.TestStep{Config: declared, ExpectError: says("Error running apply", "Check that the hub is running")},
	)
}

func TestRefreshKeepsTheStateWithoutTheHub(t *testing.T) {
	hub := startHub(t)
	declared := config(hub.URL, labWith(""), introWith(""))
	unreachable := importByName(lab, "lab")
	unreachable.ExpectError = says("Check that the hub is running")
	run(t,
		resource.TestStep{Config: declared},
		resource.TestStep{PreConfig: hub.Stop, Config: declared, PlanOnly: true},
		unreachable,
		resource.TestStep{PreConfig: hub.Restart, Config: declared, PlanOnly: true},
	)
}

func TestAPlanGoesOnWithATokenThatTheHubIsYetToGet(t *testing.T) {
	hub := startHub(t)
	declared := func(cpu, token string) string {
		return strings.Replace(config(hub.URL, labWith("cpu = "+cpu), introWith("")), hubtest.Token, token, 1)
	}
	run(t,
		resource.TestStep{Config: declared("1", hubtest.Token)},
		noChange(declared("1", "next")),
		resource.TestStep{Config: declared("2", "next"), ExpectError: says("Error running apply", "The token is missing or wrong")},
		resource.TestStep{Config: declared("2", hubtest.Token)},
	)
}

func TestOneApplyLearnsTheEndpoint(t *testing.T) {
	hub := startHub(t)
	declared := func(generation int) string {
		return requiredProviders + later(fmt.Sprintf("{ url = %q, token = %q, generation = %d }", hub.URL, hubtest.Token, generation)) +
			block(`provider "sandhub"`, `endpoint = local.later.url; token = local.later.token`) +
			labWith(fmt.Sprint("cpu = ", generation)) + introWith("")
	}
	run(t,
		resource.TestStep{Config: declared(1), Check: then(func() { heldWorkshop(t, hub, "intro") })},
		resource.TestStep{Config: declared(2), Check: then(func() { expectSpec(t, heldProfile(t, hub, "lab").ProfileSpec, `{"cpu": "2"}`) })},
	)
}

func TestBadSettingsFailOnlyWhenACallIsNeeded(t *testing.T) {
	hub := startHub(t)
	refused := func(settings, words string) resource.TestStep {
		return resource.TestStep{
			Config:      requiredProviders + block(`provider "sandhub"`, settings) + labWith(""),
			ExpectError: says("Error running apply", words),
		}
	}
	run(t,
		refused("", "set SANDHUB_ENDPOINT"),
		refused(`endpoint = "lab.invalid"`, "is not an HTTP URL"),
		refused(fmt.Sprintf("endpoint = %q", hub.URL), "set SANDHUB_API_TOKEN"),
	)
}

func TestExamplesApplyWithSettingsFromTheEnvironment(t *testing.T) {
	hub := hubtest.Start(t, hubtest.Options{Loopback: true})
	t.Setenv("SANDHUB_ENDPOINT", hub.URL)
	t.Setenv("SANDHUB_API_TOKEN", hubtest.Token)
	example := func(path string) string {
		text, err := os.ReadFile("../examples/" + path)
		must(t, err)
		return string(text)
	}
	run(t,
		resource.TestStep{Config: example("workshop/main.tf"), Check: resource.TestCheckOutput("join_url", hub.URL+"/hub/login")},
		resource.TestStep{Config: requiredProviders + example("resources/sandhub_profile/resource.tf") + example("resources/sandhub_workshop/resource.tf")},
	)
}
