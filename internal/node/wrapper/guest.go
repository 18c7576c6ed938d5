package wrapper

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/sandhub/sandhub/internal/node/kata"
	"github.com/sandhub/sandhub/internal/node/orders"
)

// sizeGuest has Kata size the VM as it would a pod's. Otherwise it goes by the
// container's own limit, and the VM could not be the larger by a share of it.
func sizeGuest(config object, o orders.Orders) error {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	var err error
	for name, value := range map[string]string{
		"container-type":     "sandbox",
		"sandbox-memory":     number(o.MemoryBytes + kata.GrowthBytes(o.MemoryBytes)),
		"sandbox-cpu-period": number(cpuPeriod),
		"sandbox-cpu-quota":  number(cpuQuota(o)),
	} {
		err = errors.Join(err, set(config, value, "annotations", "io.kubernetes.cri."+name))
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
