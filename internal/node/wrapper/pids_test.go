package wrapper

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestProcessLimitSuitsTheKernel(t *testing.T) {
	files, inherited, own := rlimit{"RLIMIT_NOFILE", 9, 8}, rlimit{"RLIMIT_NPROC", 7, 7}, rlimit{"RLIMIT_NPROC", 64, 64}
	for k, want := range map[kernel]struct {
		processes rlimit
		cgroup    int
	}{
		kernelOf("/usr/sbin/runc"): {inherited, 64},
		kernelOf("/usr/bin/runsc"): {own, 1536},
		guestKernel:                {own, 64},
	} {
		var config object
		if err := json.Unmarshal([]byte(`{"linux": {"resources": {"pids": {"limit": 64}}}, "process": {"rlimits": [
		  {"type": "RLIMIT_NOFILE", "hard": 9, "soft": 8}, {"type": "RLIMIT_NPROC", "hard": 7, "soft": 7}]}}`), &config); err != nil {
			t.Fatal(err)
		}
		err := limitProcesses(config, 64, k)
		limits, _ := get[[]rlimit](config, "process", "rlimits")
		cgroup, _ := get[int](config, "linux", "resources", "pids", "limit")
		if err != nil || !slices.Equal(limits, []rlimit{files, want.processes}) || cgroup != want.cgroup {
			t.Errorf("kernel %d: got %v, %d and %v, want %v", k, limits, cgroup, err, want)
		}
	}
}
