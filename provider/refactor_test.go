//go:build e2e

package provider_test

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
)

const createFirst = "lifecycle { create_before_destroy = true }"

func profileBlock(label, name, lifecycle string) string {
	return block(`resource "sandhub_profile" "`+label+`"`, `name = "`+name+`"; `+lifecycle)
}

func offering(label string) string {
	return block(`resource "sandhub_workshop" "intro"`, `name = "intro"; profiles = [sandhub_profile.`+label+`.name]`)
}

func TestAdviceOnRenamingAnOfferedProfileWorks(t *testing.T) {
	hub := startHub(t)
	run(t,
		resource.TestStep{Config: config(hub.URL, profileBlock("a", "old", ""), offering("a"))},
		resource.TestStep{
			Config:      config(hub.URL, profileBlock("a", "new", ""), offering("a")),
			ExpectError: says(`profile "old" is offered by workshop "intro"`, createFirst),
		},
		resource.TestStep{
			Config: config(hub.URL, profileBlock("a", "new", createFirst), offering("a")),
			Check:  then(func() { expectProfiles(t, hub, "new") }),
		},
	)
}

func TestAdviceOnRemovingAnOfferedProfileWorks(t *testing.T) {
	hub := startHub(t)
	a, b := profileBlock("a", "a", ""), profileBlock("b", "b", "")
	run(t,
		resource.TestStep{Config: config(hub.URL, a, offering("a"))},
		resource.TestStep{Config: config(hub.URL, b, offering("b")), ExpectError: says(`offered by workshop "intro"`, "keep its resource for one apply")},
		resource.TestStep{Config: config(hub.URL, a, b, offering("b"))},
		resource.TestStep{Config: config(hub.URL, b, offering("b")), Check: then(func() { expectProfiles(t, hub, "b") })},
	)
}

func TestCreateBeforeDestroyMovesAWorkshopInOneApply(t *testing.T) {
	hub := startHub(t)
	run(t,
		resource.TestStep{Config: config(hub.URL, profileBlock("a", "a", createFirst), offering("a"))},
		resource.TestStep{
			Config: config(hub.URL, profileBlock("b", "b", createFirst), offering("b")),
			Check:  then(func() { expectProfiles(t, hub, "b") }),
		},
	)
}
