//go:build e2e

package provider_test

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/provider"
)

const (
	lab   = "sandhub_profile.lab"
	intro = "sandhub_workshop.intro"

	requiredProviders = `terraform {
		required_providers {
			sandhub = { source = "sandhub/sandhub" }
		}
	}
	`
)

func TestMain(m *testing.M) {
	// Without a path, the test library would download Terraform.
	program := cmp.Or(os.Getenv("TERRAFORM"), "terraform")
	binary, err := exec.LookPath(program)
	if err != nil {
		log.Fatalf("These tests need %s in PATH. Run make e2e, which installs it.", program)
	}
	registry := map[string]string{"terraform": "registry.terraform.io", "tofu": "registry.opentofu.org"}[program]
	for name, value := range map[string]string{
		"TF_ACC_TERRAFORM_PATH": binary, "TF_ACC_PROVIDER_HOST": registry, "TF_ACC_PROVIDER_NAMESPACE": "sandhub", "CHECKPOINT_DISABLE": "1",
		"TF_CLI_CONFIG_FILE": os.DevNull, "SANDHUB_ENDPOINT": "", "SANDHUB_API_TOKEN": "",
	} {
		if err := os.Setenv(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

func startHub(t *testing.T) *hubtest.Hub {
	t.Parallel()
	return hubtest.Start(t, hubtest.Options{Loopback: true})
}

func newServer() tfprotov6.ProviderServer {
	return providerserver.NewProtocol6(provider.New("test")())()
}

func factories(server func() tfprotov6.ProviderServer) map[string]func() (tfprotov6.ProviderServer, error) {
	return map[string]func() (tfprotov6.ProviderServer, error){
		"sandhub": func() (tfprotov6.ProviderServer, error) { return server(), nil },
	}
}

func run(t *testing.T, steps ...resource.TestStep) {
	t.Helper()
	resource.UnitTest(t, resource.TestCase{ProtoV6ProviderFactories: factories(newServer), Steps: steps})
}

func config(endpoint string, blocks ...string) string {
	return requiredProviders + block(`provider "sandhub"`, fmt.Sprintf("endpoint = %q; token = %q", endpoint, hubtest.Token)) +
		strings.Join(blocks, "\n")
}

// block takes attributes with "; " between them.
func block(header, attributes string) string {
	return header + " {\n" + strings.ReplaceAll(attributes, "; ", "\n") + "\n}\n"
}

func labWith(attributes string) string {
	return block(`resource "sandhub_profile" "lab"`, `name = "lab"; `+attributes)
}

func introWith(attributes string) string {
	return block(`resource "sandhub_workshop" "intro"`, `name = "intro"; profiles = [sandhub_profile.lab.name]; `+attributes)
}

// says matches phrases in order, however Terraform wraps them.
func says(phrases ...string) *regexp.Regexp {
	for i, phrase := range phrases {
		phrases[i] = strings.Join(strings.Fields(regexp.QuoteMeta(phrase)), `\s+`)
	}
	return regexp.MustCompile("(?s)" + strings.Join(phrases, ".*"))
}

func plans(checks ...plancheck.PlanCheck) resource.ConfigPlanChecks {
	return resource.ConfigPlanChecks{PreApply: checks}
}

func noChange(config string) resource.TestStep {
	return resource.TestStep{Config: config, PlanOnly: true}
}

func then(check func()) resource.TestCheckFunc {
	return func(*terraform.State) error {
		check()
		return nil
	}
}

func importByName(address, name string) resource.TestStep {
	return resource.TestStep{
		ResourceName: address, ImportState: true, ImportStateId: name,
		ImportStateVerify: true, ImportStateVerifyIdentifierAttribute: "name",
	}
}
