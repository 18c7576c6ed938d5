package btrfs

import (
	"fmt"
	"path/filepath"
)

// Devices returns the folders in sysfs of the devices that a file's btrfs is on,
// or nil on another file system.
func Devices(file string) []string {
	var info argument
	if ioctl(file, ioctlInfo, &info) != nil {
		return nil
	}
	id := info.fsid
	devices, _ := filepath.Glob(fmt.Sprintf("/sys/fs/btrfs/%x-%x-%x-%x-%x/devices/*", id[:4], id[4:6], id[6:8], id[8:10], id[10:]))
	return devices
}
