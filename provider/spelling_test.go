//go:build e2e

package provider_test

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
)

const explicitDefaults = `cpu = 1; cpu_reserve = "1000m"; memory = "1024Mi"; pids = 512; gpu = 0; env = {}; egress = ["none"]
	allowed_groups = []; spot = false; warm_pool_size = 0; shared = false; hidden = []
	app = { command = [], port = 8888, start_path = "/", strip_prefix = false }`

func TestOtherSpellingsMakeNoDiff(t *testing.T) {
	hub := startHub(t)
	first := config(hub.URL, introWith(`key = " Open Sesame "`), labWith(`cpu = 0.5; memory = "4Gi"; image = "python"
		runtime_class = " GVisor"; work_dir = "/home/a/"; app = { ready_path = "up" }; network_bandwidth = "80 Mbps"`))
	second := config(hub.URL, introWith(`key = "open sesame"`), labWith(`cpu = "500m"; memory = "4096Mi"; image = "python:latest"
		runtime_class = "gvisor"; work_dir = "/home/a"; app = { ready_path = "/up" }; egress = []; network_bandwidth = "10M/s"`))
	respelledOnHub := noChange(first)
	respelledOnHub.PreConfig = func() {
		putProfile(t, hub, "lab", `{"cpu": "500m", "memory": "4294967296", "pids": 512, "image": "library/python",
			"runtimeClass": "gvisor", "workDir": "/home/a", "app": {"readyPath": "/up", "port": 8888}, "networkBandwidth": "10000k"}`)
		putWorkshop(t, hub, "intro", `{"key": "OPEN SESAME", "profiles": ["lab"]}`)
	}
	run(t, resource.TestStep{Config: first}, noChange(second), respelledOnHub)
}

func TestDefaultsMakeNoDiff(t *testing.T) {
	for name, order := range map[string][2]string{
		"written out later": {`app = {}`, explicitDefaults},
		"left out later":    {explicitDefaults + `; image = ""`, `app = {}`},
	} {
		t.Run(name, func(t *testing.T) {
			hub := startHub(t)
			run(t, resource.TestStep{Config: config(hub.URL, labWith(order[0]))}, noChange(config(hub.URL, labWith(order[1]))))
		})
	}
}

func expectRoundTrip(t *testing.T, first, second string, check func()) {
	run(t, resource.TestStep{Config: first, Check: then(check)}, noChange(second))
}

func TestOtherSpellingsOfDurationsAndSetsMakeNoDiff(t *testing.T) {
	hub := startHub(t)
	const held = `{"gpu": 1, "gpuType": "nvidia-l4", "idleTimeout": 5400, "maxRuntime": 60, "shared": true, "maxLifetime": 7200, "spot": true,
		"egress": ["a.example", "b.example"], "allowedGroups": ["a", "b"], "warmPoolSize": 1, "hidden": ["cpu", "image"]}`
	const common = `gpu = 1; gpu_type = "nvidia-l4"; spot = true; warm_pool_size = 1; `
	expectRoundTrip(t,
		config(hub.URL, labWith(common+`idle_timeout = "90m"; max_runtime = 60; shared = true; max_lifetime = "2h"
			egress = ["a.example", "B.example"]; allowed_groups = ["a", "b"]; hidden = ["cpu", "image"]`)),
		config(hub.URL, labWith(common+`idle_timeout = 5400; max_runtime = "1m"; shared = true; max_lifetime = "120m"
			egress = ["b.example", "a.example"]; allowed_groups = ["b", " a"]; hidden = ["image", "cpu"]`)),
		func() { expectSpec(t, heldProfile(t, hub, "lab").ProfileSpec, held) },
	)
}

func TestAnotherTimeZoneMakesNoDiff(t *testing.T) {
	hub := startHub(t)
	const held = `{"key": "sesame", "profiles": ["lab"], "opensAt": "2099-03-01T08:00:00Z", "closesAt": "2099-03-01T16:00:00Z"}`
	expectRoundTrip(t,
		config(hub.URL, labWith(""), introWith(`key = "sesame"; opens_at = "2099-03-01T09:00:00+01:00"; closes_at = "2099-03-01T16:00:00Z"`)),
		config(hub.URL, labWith(""), introWith(`key = "sesame"; opens_at = "2099-03-01T08:00:00Z"; closes_at = "2099-03-01T11:00:00-05:00"`)),
		func() { expectSpec(t, heldWorkshop(t, hub, "intro").WorkshopSpec, held) },
	)
}
