//go:build e2e

package rig

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// Terraform is the real program, with the built provider.
type Terraform struct {
	Dir string

	t   testing.TB
	env []string
}

// NewTerraform works in a copy of a folder, against the hub at endpoint.
func NewTerraform(t testing.TB, endpoint, folder string) Terraform {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(folder)); err != nil {
		t.Fatal(err)
	}
	cliConfig := WriteFile(t, "terraformrc", fmt.Sprintf("provider_installation {\ndev_overrides { \"sandhub/sandhub\" = %q }\n}", Path("bin")))
	return Terraform{Dir: dir, t: t, env: []string{
		"TF_CLI_CONFIG_FILE=" + cliConfig, "TF_CLI_ARGS=-no-color", "TF_INPUT=0", "SANDHUB_ENDPOINT=" + endpoint, "SANDHUB_API_TOKEN=" + hubtest.Token,
	}}
}

func (tf Terraform) try(args []string) (string, error) {
	cmd := exec.Command("terraform", args...)
	cmd.Dir, cmd.Env = tf.Dir, append(os.Environ(), tf.env...)
	out, err := cmd.CombinedOutput()
	return strings.Join(strings.Fields(string(out)), " "), err // it wraps its sentences
}

// Run returns the output of a command that must succeed.
func (tf Terraform) Run(args ...string) string {
	tf.t.Helper()
	out, err := tf.try(args)
	if err != nil {
		tf.t.Fatalf("terraform %s: %v\n%s", args, err, out)
	}
	return out
}

// Refused runs a command that must fail, and say why.
func (tf Terraform) Refused(why string, args ...string) {
	tf.t.Helper()
	if out, err := tf.try(args); err == nil || !strings.Contains(out, why) {
		tf.t.Fatalf("terraform %s did not fail with %q: %v\n%s", args, why, err, out)
	}
}
