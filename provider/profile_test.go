//go:build e2e

package provider_test

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

func TestProfileIsCreatedImportedUpdatedAndDestroyed(t *testing.T) {
	hub := startHub(t)
	next := profile.Load("lab", api.ProfileSpec{CPU: new("3")}).Version
	run(t,
		resource.TestStep{
			Config: config(hub.URL, labWith(`cpu = 2; cpu_reserve = 0.5; memory = "2Gi"; disk = "3Gi"; pids = 64; image = "python:3.13"
				env = { TZ = "UTC" }; work_dir = "/home/a"; runtime_class = "gvisor"; network_bandwidth = "100Mbit"; disk_bandwidth = "50Mi"
				app = { command = ["serve", "{port}"], port = 81, ready_path = "/up", start_path = "/lab", strip_prefix = true }`)),
			Check: then(func() {
				expectSpec(t, heldProfile(t, hub, "lab").ProfileSpec, `{"cpu": "2", "cpuReserve": "0.5", "memory": "2Gi", "disk": "3Gi",
					"pids": 64, "image": "python:3.13", "env": {"TZ": "UTC"}, "workDir": "/home/a", "runtimeClass": "gvisor",
					"networkBandwidth": "12500k", "diskBandwidth": "50Mi",
					"app": {"command": ["serve", "{port}"], "port": 81, "readyPath": "/up", "startPath": "/lab", "stripPrefix": true}}`)
			}),
		},
		importByName(lab, "lab"),
		resource.TestStep{
			Config: config(hub.URL, labWith(`cpu = 3`)),
			ConfigPlanChecks: plans(
				plancheck.ExpectResourceAction(lab, plancheck.ResourceActionUpdate),
				plancheck.ExpectKnownValue(lab, tfjsonpath.New("version"), knownvalue.StringExact(next)),
				plancheck.ExpectKnownValue(lab, tfjsonpath.New("runtime_class"), knownvalue.Null()),
			),
			Check: then(func() { expectSpec(t, heldProfile(t, hub, "lab").ProfileSpec, `{"cpu": "3"}`) }),
		},
	)
	expectProfiles(t, hub)
}

func TestEditByHandIsUndoneUnlessIgnored(t *testing.T) {
	hub := startHub(t)
	declared := config(hub.URL, labWith(`cpu = 2; lifecycle { ignore_changes = [memory] }`), introWith(`seats = 5`))
	run(t,
		resource.TestStep{Config: declared},
		resource.TestStep{
			PreConfig: func() {
				putProfile(t, hub, "lab", `{"cpu": "2", "memory": "8Gi", "disk": "1Gi", "env": {"A": "b"}, "app": {}}`)
				putWorkshop(t, hub, "intro", `{"key": "by-hand", "profiles": ["lab"], "seats": 6}`)
			},
			Config: declared,
			Check: then(func() {
				expectSpec(t, heldProfile(t, hub, "lab").ProfileSpec, `{"cpu": "2", "memory": "8Gi"}`)
				expectSpec(t, heldWorkshop(t, hub, "intro").WorkshopSpec, `{"key": "by-hand", "profiles": ["lab"], "seats": 5}`)
			}),
		},
	)
}
