//go:build e2e

package e2e

import (
	"testing"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestTheWorkshopModule(t *testing.T) {
	hub := hubtest.Start(t, hubtest.Options{Loopback: true})
	terraform := rig.NewTerraformWithModules(t, hub.URL, rig.Path("modules/workshop"))
	t.Setenv("TF_VAR_image", rig.Image)
	t.Setenv("TF_VAR_seats", "3")
	t.Setenv("TF_VAR_name", "first")

	terraform.Refused("Write at most 3", "plan", "-var", "warm_pool_size=4")
	terraform.Run("apply", "-auto-approve", "-var", "app={port=8100}", "-var", "key=sesame")
	terraform.Run("plan", "-detailed-exitcode", "-var", "app={port=8100}", "-var", "key=sesame")
	terraform.Run("apply", "-auto-approve", "-var", "name=second")
	if got, err := hub.API.Workshop(t.Context(), "second"); err != nil || len(got.Profiles) != 1 || got.Profiles[0] != "second" {
		t.Errorf("got %+v, %v", got, err)
	}
	terraform.Run("destroy", "-auto-approve")
	if left, err := hub.API.Profiles(t.Context()); err != nil || len(left) > 0 {
		t.Errorf("after the destroy: %+v, %v", left, err)
	}
}
