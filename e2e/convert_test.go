//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestTerraformPlansWhatConvertWrites(t *testing.T) {
	nowhere := "http://" + rig.FreeAddress(t)
	for sample, plan := range map[string]string{"ordec.env": "3 to add", "elbi.yaml": "4 to add", "elbi.env": "3 to add"} {
		t.Run(sample, func(t *testing.T) {
			settings, err := os.ReadFile(rig.Path("internal/setup/convert/testdata/" + sample))
			if err != nil {
				t.Fatal(err)
			}
			file := rig.WriteFile(t, sample, strings.Replace(string(settings), "chips.example.org", nowhere, 1))
			module := rig.WriteFile(t, "main.tf", rig.Run(t, rig.Path("bin/sandhub"), "convert", file)+"\n")
			for name, value := range map[string]string{
				"ssh_host": "127.0.0.1", "url": nowhere, "api_token": "a-token-for-the-test", "workshop_key": "a-key", "admin_key": "another-key",
			} {
				t.Setenv("TF_VAR_"+name, value)
			}
			tf := rig.NewTerraform(t, nowhere, filepath.Dir(module))
			tf.Run("fmt", "-check", "-diff")
			if out := tf.Run("plan"); !strings.Contains(out, plan) {
				t.Errorf("the plan has not %s: %s", plan, out)
			}
		})
	}
}
