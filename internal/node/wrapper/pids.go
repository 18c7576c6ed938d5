package wrapper

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/node/orders"
)

// A kernel is what runs a sandbox's processes.
type kernel int

const (
	hostKernel kernel = iota
	gVisorKernel
	guestKernel // of a virtual machine
)

func kernelOf(runtime string) kernel {
	if strings.Contains(filepath.Base(runtime), "runsc") {
		return gVisorKernel
	}
	return hostKernel
}

type rlimit struct {
	Type string `json:"type"`
	Hard uint64 `json:"hard"`
	Soft uint64 `json:"soft"`
}

// limitProcesses does what Docker's pids cgroup cannot in another kernel. In the
// host's, an rlimit would count the processes of every sandbox with the same uid.
func limitProcesses(config object, pids int64, k kernel) error {
	if k == hostKernel || pids <= 0 {
		return nil
	}
	limits, err := get[[]rlimit](config, "process", "rlimits")
	if err != nil {
		return err
	}
	own := rlimit{Type: "RLIMIT_NPROC", Hard: uint64(pids), Soft: uint64(pids)}
	limits = slices.DeleteFunc(limits, func(l rlimit) bool { return l.Type == own.Type })
	if k == gVisorKernel {
		err = set(config, orders.HostPids(pids, nodeapi.GVisor), "linux", "resources", "pids", "limit")
	}
	return errors.Join(err, set(config, append(limits, own), "process", "rlimits"))
}
