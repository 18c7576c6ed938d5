//go:build e2e && vm

package host

import (
	"crypto/tls"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

const hubURL = "https://lab.test"

// closedNetwork is all that the tests change in the example, besides runc for their controls.
const closedNetwork = `
resource "sandhub_host" "lab" {
  mirror              = "` + mirror + `"
  tls                 = { acme_directory = "https://` + authority + `/dir" }
  runtimes            = ["runc"]
  allow_shared_kernel = true
}`

// A deployment is examples/server, on the server.
type deployment struct {
	class string
	dir   string
	log   string // the provider's, which has what set-up says
	hub   *api.Client
}

func newDeployment(t *testing.T, class string) *deployment {
	root := serveOutside(t)
	d := &deployment{class: class, dir: t.TempDir(), log: filepath.Join(t.TempDir(), "log"), hub: &api.Client{
		Endpoint: hubURL, Token: hubtest.Token,
		HTTPClient: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: rig.Trusting(t, root)}}},
	}}
	if err := os.CopyFS(d.dir, os.DirFS(rig.Path("examples/server"))); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"TF_VAR_domain": "lab.test", "TF_VAR_host_key": rig.Run(t, "cat", vmFile(t, "host_key")), "TF_VAR_runtime_class": class,
		"TF_VAR_api_token": hubtest.Token, "TF_VAR_admin_key": hubtest.AdminKey,
		"TF_LOG_PROVIDER": "info", "TF_LOG_PATH": d.log, "SSL_CERT_FILE": root, "SSH_AUTH_SOCK": filepath.Join(t.TempDir(), "agent"),
	} {
		t.Setenv(name, value)
	}
	rig.Start(t, nil, "ssh-agent", "-D", "-a", os.Getenv("SSH_AUTH_SOCK")).AwaitOutput("SSH_AUTH_SOCK")
	rig.Run(t, "ssh-add", vmFile(t, "id"))
	d.override(t, "network", closedNetwork)
	return d
}

func (d *deployment) override(t *testing.T, name, text string) {
	if err := os.WriteFile(filepath.Join(d.dir, name+"_override.tf"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (d *deployment) terraform(t *testing.T, args ...string) string {
	t.Helper()
	terraform := rig.NewTerraform(t, hubURL, t.TempDir())
	terraform.Dir = d.dir
	return terraform.Run(args...)
}

var logFields = regexp.MustCompile(`: (@\w+|tf_\w+|timestamp)=.*`)

// said returns what set-up has written so far.
func (d *deployment) said() string {
	var text strings.Builder
	log, _ := os.ReadFile(d.log)
	for line := range strings.Lines(string(log)) {
		if _, message, ok := strings.Cut(line, "[INFO]  provider.terraform-provider-sandhub: "); ok && !strings.Contains(line, "mTLS") {
			text.WriteString(logFields.ReplaceAllString(message, ""))
		}
	}
	return text.String()
}
