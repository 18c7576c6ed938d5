package cgroups

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandhub/sandhub/internal/node/btrfs"
)

// Disks returns the block devices that a file's file system is on, each as "major:minor".
func Disks(file string) ([]string, error) {
	var info unix.Stat_t
	if err := unix.Stat(file, &info); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	devices := btrfs.Devices(file) // which stat hides behind a made-up one
	if devices == nil {
		number := uint64(info.Dev) //nolint:unconvert // the type differs by system
		devices = []string{fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(number), unix.Minor(number))}
	}
	disks, err := wholeDisks(devices)
	if err != nil {
		return nil, fmt.Errorf("no block device is under %s: put Docker's data on btrfs, XFS or ext4 (%w)", file, err)
	}
	return disks, nil
}

// wholeDisks takes folders of sysfs. The kernel throttles a disk, and refuses a partition.
func wholeDisks(devices []string) (disks []string, err error) {
	for _, device := range devices {
		if device, err = filepath.EvalSymlinks(device); err != nil {
			return nil, err
		}
		if _, err := os.Stat(filepath.Join(device, "partition")); err == nil {
			device = filepath.Dir(device)
		}
		number, err := os.ReadFile(filepath.Join(device, "dev"))
		if err != nil {
			return nil, err
		}
		disks = append(disks, strings.TrimSpace(string(number)))
	}
	slices.Sort(disks)
	return slices.Compact(disks), nil
}
