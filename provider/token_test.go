//go:build e2e

package provider_test

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func TestATokenIsIssuedImportedAndRevoked(t *testing.T) {
	hub := startHub(t)
	putProfile(t, hub, "staff", `{"allowedGroups": ["staff"]}`)
	const address = "sandhub_token.ada"
	declared := func(attributes string) string {
		return config(hub.URL, block(`resource "sandhub_token" "ada"`, attributes))
	}
	var secrets []string
	keep := resource.TestCheckResourceAttrWith(address, "token", func(secret string) error {
		secrets = append(secrets, secret)
		return nil
	})
	expectMenus := func(want ...int) {
		var got []int
		for _, secret := range secrets {
			menu, err := (&api.Client{Endpoint: hub.URL, Token: secret}).Menu(t.Context())
			if got = append(got, len(menu.Profiles)); err != nil {
				got[len(got)-1] = -1
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("the tokens see %v profiles, want %v", got, want)
		}
	}
	run(t,
		resource.TestStep{Config: declared(`user = "a b"`), PlanOnly: true, ExpectError: says("is not a user's name")},
		resource.TestStep{Config: declared(`user = "ada"`), Check: resource.ComposeTestCheckFunc(keep, then(func() { expectMenus(0) }))},
		resource.TestStep{Config: declared(`user = "ada"; groups = ["staff"]`), Check: resource.ComposeTestCheckFunc(keep, then(func() { expectMenus(-1, 1) }))},
		resource.TestStep{ResourceName: address, ImportState: true, ImportStateVerify: true, ImportStateVerifyIgnore: []string{"token"}},
	)
	expectMenus(-1, -1)
}

func TestAnImportedTokenIsKeptHoweverItsUserIsSpelled(t *testing.T) {
	hub := startHub(t)
	issued, err := hub.API.CreateToken(t.Context(), api.TokenSpec{User: "Ada"})
	must(t, err)
	const address = "sandhub_token.ada"
	declared := func(user string) string {
		return config(hub.URL, block(`resource "sandhub_token" "ada"`, `user = "`+user+`"`), importBlock(address, issued.ID))
	}
	run(t,
		resource.TestStep{Config: declared("Ada"), ConfigPlanChecks: plans(plancheck.ExpectResourceAction(address, plancheck.ResourceActionNoop))},
		resource.TestStep{Config: declared("Bob"), ConfigPlanChecks: plans(plancheck.ExpectResourceAction(address, plancheck.ResourceActionReplace))},
	)
}

func TestApplyWarnsOfAProfileThatCostsTooMuch(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, hubtest.Options{Loopback: true, Config: "max_cost_per_hour = 0.5"})
	var warning atomic.Value
	recording := factories(func() tfprotov6.ProviderServer { return warningRecorder{newServer(), &warning} })
	resource.UnitTest(t, resource.TestCase{ProtoV6ProviderFactories: recording, Steps: []resource.TestStep{{Config: config(hub.URL, labWith("gpu = 1"))}}})
	if got := warning.Load(); got != `Profile "lab" is never offered` {
		t.Errorf("got %q", got)
	}
}
