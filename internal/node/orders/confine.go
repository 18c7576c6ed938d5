package orders

import (
	"slices"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
)

// What follows from orders, whether the wrapper applies them or Docker's API.

// MissingWrapper is the entry point that the wrapper replaces, so that without it nothing runs.
const MissingWrapper = "/sandhub-wrapper-is-missing"

// CPUPeriod is in microseconds.
const CPUPeriod = 100_000

// CPUQuota is the CPU time that the sandbox gets in each period.
func (o Orders) CPUQuota() int64 {
	const least = 1000 // that the kernel accepts
	return max(o.MilliCPU*CPUPeriod/1000, least)
}

// HostPids is the limit for a sandbox's cgroup on the node. gVisor spends several
// host threads on each guest process, and dies when it is refused one.
func HostPids(pids int64, class string) int64 {
	const threadsPerProcess, ownThreads = 16, 512
	if class == nodeapi.GVisor {
		return pids*threadsPerProcess + ownThreads
	}
	return pids
}

// FirstRefusedFamily is AF_ALG. The socket families from there on are no use to a sandbox, and AF_VSOCK is among them.
const FirstRefusedFamily = 38

// HeedfulIdleCommand takes the place of IdleCommand, so that SIGTERM ends the sandbox, as
// Docker and systemd expect: a first process gets no signal that it has no trap for.
var HeedfulIdleCommand = []string{"sh", "-c", `trap 'exit 143' TERM; while :; do sh -c 'kill -STOP $$' & wait $!; done`}

// Idles reports whether the sandbox has no command of its own.
func (o Orders) Idles() bool { return slices.Equal(o.Command, IdleCommand) }

// IdleUser runs HeedfulIdleCommand. It is not the owner, or their `pkill sh` would cost them their files.
func IdleUser(owner uint32) uint32 {
	const nobody = 65534
	if owner == nobody {
		return nobody - 1
	}
	return nobody
}
