//go:build e2e

package provider_test

import (
	"os"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func TestDataSourcesShowProfilesAndDrift(t *testing.T) {
	hub := startHub(t)
	putProfile(t, hub, "lab", `{"app": {}}`)
	putWorkshop(t, hub, "intro", `{"key": "`+hubtest.Key+`", "profiles": ["lab"]}`)
	hub.Join()
	putProfile(t, hub, "lab", `{"app": {}, "memory": "4096Mi"}`)
	hub.Join()
	example := func(name string) string {
		text, err := os.ReadFile("../examples/data-sources/sandhub_" + name + "/data-source.tf")
		must(t, err)
		return string(text)
	}
	const live = "data.sandhub_sandboxes.lab"
	run(t, resource.TestStep{
		Config: config(hub.URL, example("profiles"), example("sandboxes"),
			block(`data "sandhub_sandboxes" "lab"`, `profile = "lab"`), block(`data "sandhub_sandboxes" "none"`, `workshop = "other"`)),
		ExpectNonEmptyPlan: true, // a check block's data source is read in every plan
		Check: resource.ComposeAggregateTestCheckFunc(
			resource.TestCheckResourceAttr("data.sandhub_profiles.all", "profiles.lab.memory", "4Gi"),
			resource.TestCheckResourceAttr("data.sandhub_sandboxes.none", "sandboxes.#", "0"),
			resource.TestCheckResourceAttr(live, "sandboxes.#", "2"),
			resource.TestCheckResourceAttr(live, "drifted", "1"),
			resource.TestMatchResourceAttr(live, "sandboxes.0.drift", says("memory", "1Gi", "4Gi")),
			resource.TestCheckNoResourceAttr(live, "sandboxes.1.drift"),
		),
	})
}
