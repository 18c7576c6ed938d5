package oci

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/moby/sys/symlink"

	"github.com/sandhub/sandhub/internal/kata"
	"github.com/sandhub/sandhub/nomad/internal/orders"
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

type rootFS struct {
	Path     string `json:"path"`
	ReadOnly bool   `json:"readonly"`
}

// sealRoot makes a read-only root so on the host too, since Kata leaves that to the
// guest, and such a root has no quota. containerd unmounts a bundle's rootfs when it is done.
func sealRoot(config object, bundle string) error {
	root, err := get[rootFS](config, "root")
	if err != nil || !root.ReadOnly {
		return err
	}
	if err := makeMountPoints(config, root.Path); err != nil {
		return fmt.Errorf("making a mount point: %w", err)
	}
	sealed := filepath.Join(bundle, "rootfs")
	if err := errors.Join(os.MkdirAll(sealed, 0o755), bindReadOnly(root.Path, sealed)); err != nil {
		return fmt.Errorf("making the root read-only: %w", err)
	}
	return set(config, sealed, "root", "path")
}

// makeMountPoints does ahead what the guest no longer can. Docker has made those that are files.
func makeMountPoints(config object, root string) error {
	mounts, err := get[[]struct{ Destination string }](config, "mounts")
	if err != nil {
		return err
	}
	for _, mount := range mounts {
		point, err := symlink.FollowSymlinkInScope(filepath.Join(root, mount.Destination), root)
		if err != nil {
			return err
		}
		if _, missing := os.Lstat(point); missing != nil {
			if err := os.MkdirAll(point, 0o755); err != nil {
				return err
			}
		}
	}
	return nil
}
