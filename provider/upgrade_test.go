//go:build e2e

package provider_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
)

// Each folder holds what one release left behind: its config, its state, and
// what the hub held. Add a folder for a new release, and never edit an old one.
func TestStateOfEarlierReleasesGivesAnEmptyPlan(t *testing.T) {
	const releases = "testdata/releases"
	folders, err := os.ReadDir(releases)
	must(t, err)
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			hub := startHub(t)
			read := func(name string) []byte {
				content, err := os.ReadFile(filepath.Join(releases, folder.Name(), name))
				must(t, err)
				return content
			}
			var held struct{ Profiles, Workshops map[string]json.RawMessage }
			must(t, json.Unmarshal(read("hub.json"), &held))
			for name, body := range held.Profiles {
				putProfile(t, hub, name, string(body))
			}
			for name, body := range held.Workshops {
				putWorkshop(t, hub, name, string(body))
			}
			parent := t.TempDir()
			placeState := func() {
				made, err := os.ReadDir(parent) // the test library's working folder
				must(t, err)
				state := bytes.ReplaceAll(read("state.json"), []byte("HUB_URL"), []byte(hub.URL))
				must(t, os.WriteFile(filepath.Join(parent, made[0].Name(), "terraform.tfstate"), state, 0o600))
			}
			resource.UnitTest(t, resource.TestCase{
				ProtoV6ProviderFactories: factories(newServer),
				WorkingDir:               parent,
				Steps: []resource.TestStep{{
					PreConfig:        placeState,
					Config:           config(hub.URL, string(read("main.tf"))),
					ConfigPlanChecks: plans(plancheck.ExpectEmptyPlan()),
				}},
			})
		})
	}
}
