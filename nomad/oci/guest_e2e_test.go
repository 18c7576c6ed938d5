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

func TestAGuestCanWriteLittleToAReadOnlyRootAndNothingToItsDisk(t *testing.T) {
	for readOnly, want := range map[bool]error{true: syscall.ENOSPC, false: nil} {
		bundle, image := t.TempDir(), t.TempDir()
		t.Cleanup(func() { _ = syscall.Unmount(filepath.Join(bundle, "rootfs"), 0) })
		config := parse(t, fmt.Sprintf(`{"root": {"path": %q, "readonly": %v}}`, image, readOnly))
		if err := errors.Join(os.Mkdir(filepath.Join(image, "etc"), 0o755), shieldRoot(config, bundle)); err != nil {
			t.Fatal(err)
		}
		root, _ := get[rootFS](config, "root")
		if err := os.WriteFile(filepath.Join(root.Path, "etc/planted"), make([]byte, 2<<20), 0o600); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
		if _, err := os.Stat(filepath.Join(image, "etc/planted")); (err != nil) != readOnly {
			t.Errorf("on the disk: %v", err)
		}
	}
}
