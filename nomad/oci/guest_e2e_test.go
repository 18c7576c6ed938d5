//go:build e2e && linux

package oci

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAGuestsReadOnlyRootIsSoOnTheHost(t *testing.T) {
	for readOnly, want := range map[bool]error{true: syscall.EROFS, false: nil} {
		bundle := t.TempDir()
		t.Cleanup(func() { _ = syscall.Unmount(filepath.Join(bundle, "rootfs"), 0) })
		config := parse(t, fmt.Sprintf(`{"root": {"path": %q, "readonly": %v}}`, t.TempDir(), readOnly))
		if err := sealRoot(config, bundle); err != nil {
			t.Fatal(err)
		}
		root, _ := get[rootFS](config, "root")
		if err := os.WriteFile(filepath.Join(root.Path, "planted"), nil, 0o600); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
