//go:build e2e

package provider_test

import (
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/sandhub/sandhub/hubserver/api"
)

func TestPlanRefusesAllAtOnceInTheHubsWords(t *testing.T) {
	hub := startHub(t)
	_, refusal := hub.API.PutProfile(t.Context(), "lab", api.ProfileSpec{Memory: new("512m"), App: &api.App{Port: new(int64(0))}})
	memory, port, _ := strings.Cut(refusal.Error(), "\n")
	// One step for each, since OpenTofu orders its errors otherwise.
	refused := func(phrases ...string) resource.TestStep {
		return resource.TestStep{Config: config(hub.URL, labWith(`memory = "512m"; pids = 20.5; app = { port = 0 }`)), PlanOnly: true, ExpectError: says(phrases...)}
	}
	run(t,
		// Terraform quotes the line of the attribute that an error is attached to.
		refused(`memory = "512m"`, memory), refused(`pids = 20.5`, "pids 20.5 is not allowed"), refused(`with sandhub_profile.lab`, port),
		resource.TestStep{
			Config: config(hub.URL, labWith(""), introWith(`key = " "; seats = 0`)), PlanOnly: true,
			ExpectError: says(`workshop "intro": key is blank`, `seats = 0`, `workshop "intro": seats 0 is not allowed`),
		},
	)
}

// later declares terraform_data.later.output, which is unknown until apply time.
func later(value string) string {
	return block(`resource "terraform_data" "later"`, "input = "+value) + "locals { later = terraform_data.later.output }\n"
}

func TestUnknownValuesPassAtPlanTime(t *testing.T) {
	hub := startHub(t)
	nested := labWith(`cpu = local.later.cpu; cpu_reserve = 2; env = { A = local.later.word }
		app = { port = local.later.port, command = ["serve", local.later.word] }`)
	run(t,
		resource.TestStep{
			Config:           config(hub.URL, later(`{ cpu = 4, word = "w", port = 81 }`), nested, introWith(`key = local.later.word; seats = local.later.port`)),
			ConfigPlanChecks: plans(plancheck.ExpectUnknownValue(lab, tfjsonpath.New("version"))),
			Check: then(func() {
				expectSpec(t, heldProfile(t, hub, "lab").ProfileSpec, `{"cpu": "4", "cpuReserve": "2", "env": {"A": "w"}, "app": {"port": 81, "command": ["serve", "w"]}}`)
				expectSpec(t, heldWorkshop(t, hub, "intro").WorkshopSpec, `{"key": "w", "profiles": ["lab"], "seats": 81}`)
			}),
		},
		resource.TestStep{
			Config: config(hub.URL, later(`{ cpu = 3, app = { port = 82 }, env = null, key = null }`),
				labWith(`cpu = local.later.cpu; app = local.later.app; env = local.later.env`), introWith(`key = local.later.key`)),
			Check: then(func() { expectSpec(t, heldProfile(t, hub, "lab").ProfileSpec, `{"cpu": "3", "app": {"port": 82}}`) }),
		},
	)
}

func TestUnknownValuesAreCheckedAtApplyTime(t *testing.T) {
	hub := startHub(t)
	run(t, resource.TestStep{
		Config:      config(hub.URL, later(`"512m"`), labWith(`memory = local.later`)),
		ExpectError: says("Error running apply", `profile "lab": memory "512m" is half a byte`),
	})
}

func TestVersionIsKnownWhileOnlyTheNameIsNot(t *testing.T) {
	hub := startHub(t)
	run(t, resource.TestStep{
		Config:           config(hub.URL, later(`"lab"`), block(`resource "sandhub_profile" "lab"`, `name = local.later`)),
		ConfigPlanChecks: plans(plancheck.ExpectKnownValue(lab, tfjsonpath.New("version"), knownvalue.NotNull())),
	})
}
