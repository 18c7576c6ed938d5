//go:build e2e

package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// NewTerraformWithModules is NewTerraform for a folder that uses ../../modules, and
// perhaps the providers aws and tls.
func NewTerraformWithModules(t testing.TB, endpoint, folder string) Terraform {
	t.Helper()
	tf, root := NewTerraform(t, endpoint, folder), t.TempDir()
	tf.Dir = filepath.Join(root, "examples", "this")
	for to, from := range map[string]string{tf.Dir: folder, filepath.Join(root, "modules"): Path("modules")} {
		if err := os.CopyFS(to, os.DirFS(from)); err != nil {
			t.Fatal(err)
		}
	}
	// After an init, every command would hash the AWS provider's 1.3 GB.
	overrides := fmt.Sprintf("\"sandhub/sandhub\" = %q\n", Path("bin"))
	for _, name := range []string{"hashicorp/aws", "hashicorp/tls"} {
		found, _ := filepath.Glob(tool("providers/plugins/registry.terraform.io/" + name + "/*/*"))
		if len(found) == 0 {
			t.Fatalf("the provider %s is missing. Run scripts/install-tools e2e", name)
		}
		overrides += fmt.Sprintf("%q = %q\n", name, found[0])
	}
	tf.env = append(tf.env, "TF_CLI_CONFIG_FILE="+WriteFile(t, "terraformrc", "provider_installation {\ndev_overrides {\n"+overrides+"}\n}"))
	tf.Run("get")
	return tf
}
