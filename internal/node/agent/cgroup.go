package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sandhub/sandhub/internal/node/cgroups"
)

// cpuPeriod is the kernel's default and systemd's, in microseconds.
const cpuPeriod = 100_000

// A cgroup is the folder that has a container's CPU settings.
type cgroup struct {
	dir       string
	quotaFile string // its name depends on the cgroup version
}

func cpuCgroup(root string, pid int, container string) (cgroup, error) {
	group, err := cgroups.Find(root, pid, "cpu", container)
	if group.V1 {
		return cgroup{group.Dir, "cpu.cfs_quota_us"}, err
	}
	return cgroup{group.Dir, "cpu.max"}, err
}

// capCPU goes through systemd if the cgroup is one of its units, or its next reload would undo the cap.
func (g cgroup) capCPU(ctx context.Context, milliCPU int64) error {
	if unit := filepath.Base(g.dir); strings.HasSuffix(unit, ".scope") {
		return capUnit(ctx, unit, milliCPU)
	}
	return os.WriteFile(filepath.Join(g.dir, g.quotaFile), strconv.AppendInt(nil, milliCPU*cpuPeriod/1000, 10), 0)
}

func (g cgroup) cappedAt(milliCPU int64) bool {
	text, _ := os.ReadFile(filepath.Join(g.dir, g.quotaFile))
	var quota int64
	_, err := fmt.Sscan(string(text), &quota)
	return err == nil && quota > 0 && quota <= milliCPU*cpuPeriod/1000
}
