//go:build e2e && linux

package wrapper

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sandhub/sandhub/internal/node/orders"
)

func TestAGuestCanWriteLittleToAReadOnlyRootAndNothingToItsDisk(t *testing.T) {
	for readOnly, want := range map[bool]error{true: syscall.ENOSPC, false: nil} {
		bundle, image := t.TempDir(), t.TempDir()
		t.Cleanup(func() { _ = syscall.Unmount(filepath.Join(bundle, "rootfs"), 0) })
		o := orders.Orders{MilliCPU: 1, MemoryBytes: 1, Command: []string{"app"}}
		made := os.Mkdir(filepath.Join(image, "etc"), 0o755)
		data, _, err := edit(fmt.Appendf(nil, `{"root": {"path": %q, "readonly": %v}, "process": {"env": ["SANDHUB_ORDERS=%s"]}}`, image, readOnly, o.Encode()), guestKernel, bundle)
		if err = errors.Join(made, err); err != nil {
			t.Fatal(err)
		}
		root, _ := get[rootFS](parse(t, string(data)), "root")
		if err := os.WriteFile(filepath.Join(root.Path, "etc/planted"), make([]byte, 2<<20), 0o600); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
		if _, err := os.Stat(filepath.Join(image, "etc/planted")); (err != nil) != readOnly {
			t.Errorf("on the disk: %v", err)
		}
	}
}
