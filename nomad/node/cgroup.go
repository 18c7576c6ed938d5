package node

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// cpuPeriod is the kernel's default and systemd's, in microseconds.
const cpuPeriod = 100_000

// A cgroup is the folder that has a container's CPU settings.
type cgroup struct {
	dir       string
	quotaFile string // its name depends on the cgroup version
}

// cpuCgroup finds a process's cgroup, which must be named after its container: any other is shared.
func cpuCgroup(root string, pid int, container string) (cgroup, error) {
	listed, err := os.ReadFile(filepath.Join(root, "proc", strconv.Itoa(pid), "cgroup"))
	if err != nil {
		return cgroup{}, err
	}
	var group cgroup
	for line := range strings.Lines(string(listed)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, path, _ := strings.Cut(rest, ":")
		if slices.Contains(strings.Split(controllers, ","), "cpu") {
			group = cgroup{filepath.Join(root, "sys/fs/cgroup/cpu", path), "cpu.cfs_quota_us"}
			break
		} else if controllers == "" {
			group = cgroup{filepath.Join(root, "sys/fs/cgroup", path), "cpu.max"}
		}
	}
	if !strings.Contains(filepath.Base(group.dir), container) {
		return cgroup{}, fmt.Errorf("it has no cgroup of its own, but %s", group.dir)
	}
	return group, nil
}

// capCPU goes through systemd if the cgroup is one of its units, or its next reload would undo the cap.
func (g cgroup) capCPU(ctx context.Context, milliCPU int64) error {
	if unit := filepath.Base(g.dir); strings.HasSuffix(unit, ".scope") {
		quota := fmt.Sprintf("CPUQuota=%d.%d%%", milliCPU/10, milliCPU%10)
		if out, err := exec.CommandContext(ctx, "systemctl", "set-property", "--runtime", unit, quota).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
		return nil
	}
	return os.WriteFile(filepath.Join(g.dir, g.quotaFile), strconv.AppendInt(nil, milliCPU*cpuPeriod/1000, 10), 0)
}

func (g cgroup) cappedAt(milliCPU int64) bool {
	text, _ := os.ReadFile(filepath.Join(g.dir, g.quotaFile))
	var quota int64
	_, err := fmt.Sscan(string(text), &quota)
	return err == nil && quota > 0 && quota <= milliCPU*cpuPeriod/1000
}
