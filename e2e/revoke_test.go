//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

const revocable = `
terraform {
  required_providers {
    sandhub = { source = "sandhub/sandhub" }
  }
}
provider "sandhub" {}
variable "revoked" { default = false }
variable "admin"   { default = "ada" }

resource "sandhub_host" "hub" {
  HUB_SSH
  url           = "http://10.79.0.2"
  api_token     = "` + hubtest.Token + `"
  admins        = [var.admin]
  admin_key     = "` + hubtest.AdminKey + `"
  runtime_class = "gvisor"
  address       = "10.79.0.2"
  nodes         = var.revoked ? ["spare"] : ["spare", "second"]
  revoked_nodes = var.revoked ? ["second"] : null
  COMMON
}

resource "sandhub_host" "node" {
  count      = var.revoked ? 0 : 1
  NODE_SSH
  join_token = sandhub_host.hub.join_tokens["second"]
  address    = "10.79.0.3"
  spot       = true
  COMMON
}

resource "sandhub_profile" "spot" {
  name        = "spot"
  image       = "` + rig.Image + `"
  memory      = "128Mi"
  cpu_reserve = "50m"
  spot        = true
  ` + rig.WebApp + `
  depends_on  = [sandhub_host.hub, sandhub_host.node]
}

resource "sandhub_workshop" "spot" {
  name     = "spot"
  key      = "spot"
  profiles = [sandhub_profile.spot.name]
}`

func TestOneApplyRevokesANode(t *testing.T) {
	if os.Getenv("SLOW") == "" {
		t.Skip("Set SLOW=1 to run this. It sets up two machines, which takes minutes.")
	}
	network := newHostNetwork(t)
	server, second := network.start(2), network.start(3)
	const url = "http://10.79.0.2"
	common := fmt.Sprintf("mirror = \"http://%s\"\nrunsc_flags = [\"--network=host\"]\nimages = [{ archive = \"image.tar\" }]", mirrorAt)
	main := rig.WriteFile(t, "main.tf", strings.NewReplacer("HUB_SSH", server.ssh("null"), "NODE_SSH", second.ssh("null"), "COMMON", common).Replace(revocable))
	terraform := rig.NewTerraform(t, url, filepath.Dir(main))
	rig.Run(t, "docker", "save", "--output", filepath.Join(terraform.Dir, "image.tar"), rig.Image)
	hub := &api.Client{Endpoint: url, Token: hubtest.Token}
	// The hub's Nomad is asked, since a client remembers a token for a while.
	nodeToken := func() string {
		return server.sh(`set -a; . /etc/sandhub/private/node.env; NOMAD_ADDR=https://127.0.0.1:4646; ` +
			second.sh("grep ^NOMAD_TOKEN= /etc/sandhub/private/node.env") + `; nomad node status 2>&1 || true`)
	}

	terraform.Run("apply", "-auto-approve")
	// The machines share one btrfs, whose quotas the second's Docker turned off when it restarted.
	server.sh("systemctl restart docker")
	awaitNode(t, hub, "second", "ready")
	seated := hubtest.NewBrowser(t, url)
	seated.Login("spot")
	seated.Await().Expect(t, 200, "hello")
	expectText(t, nodeToken(), "second")

	t.Log("another node's dead agent is a warning to the hub's set-up")
	second.sh("systemctl stop sandhub-node")
	expectText(t, terraform.Run("apply", "-auto-approve", "-target", "sandhub_host.hub", "-var", "admin=grace"), "Warning: Setting up", "On node second")
	second.sh("systemctl start sandhub-node")

	t.Log("the node is revoked while it runs")
	revoked := []string{"-var", "admin=grace", "-var", "revoked=true"}
	terraform.Run("state", "rm", "sandhub_host.node")
	expectText(t, terraform.Run(append([]string{"apply", "-auto-approve"}, revoked...)...), "1 live sandbox will end, because node second is revoked")
	seated.Open("/hub/home").Expect(t, 200, "taken out of service")
	expectText(t, nodeToken(), "403")
	awaitNode(t, hub, "second", "revoked")
	terraform.Run(append([]string{"plan", "-detailed-exitcode"}, revoked...)...)
}
