//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestWhatMakeInstallsWorksOutsideTheCheckout(t *testing.T) {
	prefix := t.TempDir()
	rig.Run(t, "make", "-C", rig.Path(""), "install", "PREFIX="+prefix, "HOST_ARCHS="+runtime.GOARCH) // no cross-compiling

	rig.Run(t, filepath.Join(prefix, "bin/sandhub-sql"), "duckdb-version")
	expectText(t, rig.Run(t, filepath.Join(prefix, "bin/sandhub-node"), "--version"), "sandhub-node version")

	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", os.DirFS(rig.Path("examples/workshop"))); err != nil {
		t.Fatal(err)
	}
	address := rig.FreeAddress(t)
	rig.Start(t, rig.Secrets, filepath.Join(prefix, "bin/sandhub"), "dev", "--listen", address).AwaitOutput(address)
	for name, value := range map[string]string{
		"HOME": t.TempDir(), "XDG_DATA_HOME": "", "XDG_DATA_DIRS": filepath.Join(prefix, "share"), "TF_CLI_CONFIG_FILE": "", "CHECKPOINT_DISABLE": "1",
		"SANDHUB_ENDPOINT": "http://" + address, "SANDHUB_API_TOKEN": hubtest.Token,
	} {
		t.Setenv(name, value)
	}

	rig.Run(t, "terraform", "init")
	rig.Run(t, "terraform", "apply", "-auto-approve")
	b := hubtest.NewBrowser(t, "http://"+address)
	b.Login(rig.Run(t, "terraform", "output", "-raw", "key"))
	b.Await().Expect(t, 200, "xterm")

	rig.Run(t, "tofu", "-chdir="+filepath.Dir(rig.WriteFile(t, "main.tf", `terraform {
		required_providers {
			sandhub = { source = "sandhub/sandhub" }
		}
	}`)), "init")
	for _, registry := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		beside, _ := filepath.Glob(filepath.Join(prefix, "share/terraform/plugins", registry, "sandhub/sandhub/*/*/sandhub_linux_"+runtime.GOARCH))
		if len(beside) != 1 {
			t.Fatalf("under %s, sandhub_host has %q to upload", registry, beside)
		}
		rig.Run(t, beside[0], "--version")
		rig.Run(t, filepath.Join(filepath.Dir(beside[0]), "sandhub-node_linux_"+runtime.GOARCH), "--version")
		rig.Run(t, filepath.Join(filepath.Dir(beside[0]), "sandhub-sql_linux_"+runtime.GOARCH), "duckdb-version")
	}
}
