package host

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sandhub/sandhub/internal/node/btrfs"
)

const (
	storageDir   = "/var/lib/sandhub_docker"
	storageImage = storageDir + ".img"
	storageUnit  = "var-lib-sandhub_docker.mount" // systemd names it after the folder
)

const storageMount = `[Unit]
Description=Docker's storage, on which sandhub can limit a sandbox's disk
Before=docker.service

[Mount]
What=` + storageImage + `
Where=` + storageDir + `
Type=btrfs
Options=loop,discard,noatime

[Install]
RequiredBy=docker.service
`

// dockerFilesystem returns the type and the options of what Docker's data is on.
func dockerFilesystem(ctx context.Context) (kind, options string) {
	root := "/var/lib/docker"
	if settings, err := readDaemonConfig(); err == nil {
		_ = json.Unmarshal(settings["data-root"], &root)
	}
	for !exists(root) {
		root = filepath.Dir(root)
	}
	out, _ := run(ctx, "findmnt", "--noheadings", "--first-only", "--output", "FSTYPE,OPTIONS", "--target", root)
	kind, options, _ = strings.Cut(out, " ")
	return kind, options
}

// storageSuits reports whether Docker, as it runs, can limit a container's root.
func (m *machine) storageSuits(ctx context.Context) bool {
	driver, _ := run(ctx, "docker", "info", "--format", "{{.Driver}}")
	kind, options := dockerFilesystem(ctx)
	if driver == "" { // it is not running, so an earlier set-up or its file system has to tell
		return m.record.Started[dockerUnit] != "" || (kind == "xfs" && strings.Contains(options, "prjquota"))
	}
	return driver == "btrfs" || driver == "zfs" || (driver == "overlay2" && kind == "xfs" && strings.Contains(options, "prjquota"))
}

func (m *machine) ownsStorage() bool { return slices.Contains(m.record.Installed, "storage") }

// storageSize is by default most of what is free. The file is sparse.
func (m *machine) storageSize() (int64, error) {
	if m.spec.Storage != "" {
		size, err := resource.ParseQuantity(m.spec.Storage)
		if err != nil || size.Value() < 1<<30 {
			return 0, fmt.Errorf(`storage %q is not a size of 1Gi or more. Write, for example, "200Gi".`, m.spec.Storage)
		}
		return size.Value(), nil
	}
	var disk syscall.Statfs_t
	err := syscall.Statfs(filepath.Dir(storageDir), &disk)
	return int64(disk.Bavail) * int64(disk.Bsize) / 4 * 3, err //nolint:unconvert // the types differ by system
}

func (m *machine) storageStep() step {
	unit := file{path: unitDir + "/" + storageUnit, content: []byte(managedNote + storageMount), mode: 0o644}
	provided := m.installStep("storage", "", func(ctx context.Context) bool {
		if m.ownsStorage() {
			return unit.isWritten() && succeeds(ctx, "systemctl", "is-active", storageUnit)
		}
		kind, _ := dockerFilesystem(ctx)
		return kind == "btrfs" || m.storageSuits(ctx)
	}, func(ctx context.Context) error {
		size, err := m.storageSize()
		if err == nil && !exists(storageImage) {
			const partial = storageImage + ".partial"
			if err = needProgram(ctx, "mkfs.btrfs", "btrfs-progs"); err == nil {
				err = runAll(ctx, []string{"install", "--mode", "600", "/dev/null", partial}, []string{"truncate", "--size", strconv.FormatInt(size, 10), partial},
					[]string{"mkfs.btrfs", "--quiet", partial}, []string{"mv", partial, storageImage})
			}
		}
		if err == nil {
			err = unit.write()
		}
		if err != nil {
			return err
		}
		if err = runAll(ctx, []string{"systemctl", "daemon-reload"}, []string{"systemctl", "enable", "--now", storageUnit}); err == nil {
			_ = btrfs.UseSimpleQuotas(storageDir) // on an older kernel, the node agent looks after the ordinary ones
		}
		return err
	})
	provided.name = "give Docker storage on which a disk limit holds"
	return provided
}
