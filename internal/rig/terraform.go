//go:build e2e

package rig

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/hubtest"
)

// Terraform returns a function that runs the real terraform, with the built
// provider, in a copy of an example, against a hub.
func Terraform(t testing.TB, h *Hub, example string) func(args ...string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(Path(example))); err != nil {
		t.Fatal(err)
	}
	cliConfig := WriteFile(t, "terraformrc", fmt.Sprintf("provider_installation {\ndev_overrides { \"sandhub/sandhub\" = %q }\n}", Path("bin")))
	return func(args ...string) string {
		t.Helper()
		cmd := exec.Command("terraform", args...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "TF_CLI_CONFIG_FILE="+cliConfig, "TF_CLI_ARGS=-no-color", "TF_INPUT=0",
			"SANDHUB_ENDPOINT="+h.URL, "SANDHUB_API_TOKEN="+hubtest.Token)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
		return strings.Join(strings.Fields(string(out)), " ") // it wraps its sentences
	}
}
