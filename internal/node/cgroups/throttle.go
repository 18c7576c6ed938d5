package cgroups

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// A Throttle is where a container's disk bandwidth is set.
type Throttle struct {
	group Group
	disks []string
}

// FindThrottle returns the throttle, on some Disks, of the container that has a process.
func FindThrottle(root string, pid int, container string, disks []string) (Throttle, error) {
	group, err := Find(root, pid, "blkio", container)
	return Throttle{group, disks}, err
}

// Set caps reads and writes, each on each disk. It need not go through systemd,
// which leaves alone the limits of a disk that it was not told of.
func (t Throttle) Set(bytesPerSecond int64) error {
	rate := strconv.FormatInt(bytesPerSecond, 10)
	return t.write(rate, rate)
}

// Lift also lets go of what is waiting.
func (t Throttle) Lift() error { return t.write("0", "max") }

func (t Throttle) write(v1, v2 string) error {
	settings := map[string]string{"io.max": "rbps=" + v2 + " wbps=" + v2}
	if t.group.V1 {
		settings = map[string]string{"blkio.throttle.read_bps_device": v1, "blkio.throttle.write_bps_device": v1}
	}
	for name, value := range settings {
		file, err := os.OpenFile(filepath.Join(t.group.Dir, name), os.O_WRONLY|os.O_APPEND, 0)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the node needs the cgroup controller io, with throttling: %w", err)
		} else if err != nil {
			return err
		}
		for _, disk := range t.disks { // the kernel takes one in each write
			if _, failed := fmt.Fprintln(file, disk, value); failed != nil {
				err = errors.Join(err, fmt.Errorf("disk %s: %w", disk, failed))
			}
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Unenforceable wraps the reason why a throttle cannot be set.
func Unenforceable(err error) error { return fmt.Errorf("disk_bandwidth cannot be enforced: %w", err) }
