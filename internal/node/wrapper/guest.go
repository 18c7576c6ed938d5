package wrapper

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/sandhub/sandhub/internal/node/kata"
	"github.com/sandhub/sandhub/internal/node/orders"
)

func sizeGuest(config object, o orders.Orders) (err error) {
	for name, value := range kata.SizeAnnotations(o.MemoryBytes, orders.CPUPeriod, o.CPUQuota()) {
		err = errors.Join(err, set(config, value, "annotations", name))
	}
	return err
}

func keepSpace(config object) error {
	proc, err := get[process](config, "process")
	if err != nil {
		return err
	}
	args, env := kata.KeepSpace(proc.Args, proc.Env)
	return errors.Join(set(config, args, "process", "args"), set(config, env, "process", "env"))
}

type rootFS struct {
	Path     string `json:"path"`
	ReadOnly bool   `json:"readonly"`
}

// shieldRoot keeps a guest's writes from a read-only root, which has no quota. Kata shares it
// writable, and its agent needs that for mount points. containerd unmounts a bundle's rootfs.
func shieldRoot(config object, bundle string) error {
	root, err := get[rootFS](config, "root")
	if err != nil || !root.ReadOnly {
		return err
	}
	shielded := filepath.Join(bundle, "rootfs")
	if err := mountSmallOverlay(root.Path, filepath.Join(bundle, "sandhub-overlay"), shielded); err != nil {
		return fmt.Errorf("laying an overlay on the root: %w", err)
	}
	return set(config, shielded, "root", "path")
}
