// Package containerspec turns a sandbox's Spec into what Docker is asked to create. It does no I/O.
package containerspec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/node/orders"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A Plan is one sandbox, and what its node has chosen for it.
type Plan struct {
	Job     string // the container's name
	Spec    sandbox.Spec
	Class   string
	Runtime string // Docker's name for it
	Image   nodeapi.Image
	Claim   Claim

	BesideGPUs bool // the machine has some

	// The rest is for a stock runtime.
	EtcDir    string // holds the files of EtcFiles
	HasInner  bool   // the node has orders.InnerSource
	Disks     []Disk // those under Docker's data, if their bandwidth is capped
	RootQuota int64  // for a VM's read-only root, or 0
}

// A Disk is a block device.
type Disk struct{ Number, Path string }

// Wrapped reports whether a runtime of Docker's has the wrapper in front.
func Wrapped(runtime string) bool { return strings.HasPrefix(runtime, nodeapi.WrapperPrefix) }

// Build returns a container that has every limit from its first instruction.
func Build(p Plan) client.ContainerCreateOptions {
	o := orders.For(p.Spec, p.Image)
	if p.BesideGPUs { // a CUDA image asks for all, and some runtimes go by that
		o.Env["NVIDIA_VISIBLE_DEVICES"] = cmp.Or(p.Claim.GPU, "void")
	}
	config := &container.Config{
		Image: p.Image.Ref, User: p.Image.User, WorkingDir: p.Image.WorkDir,
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		Labels:      map[string]string{nodeapi.SandboxLabel: p.Job, ownerLabel: p.Spec.Owner, nodeapi.EnvironmentLabel: o.Environment},
	}
	host := confinement(p, o)
	record := Record{Class: p.Class, ImageID: p.Spec.Image, Claim: p.Claim}
	if Wrapped(p.Runtime) {
		config.Entrypoint, config.Env = []string{orders.MissingWrapper}, []string{orders.Variable + "=" + o.Encode()}
	} else {
		record.Stock = standInForWrapper(config, host, p, o)
	}
	encoded, _ := json.Marshal(record) // strings and numbers always encode
	config.Labels[RecordLabel] = string(encoded)
	return client.ContainerCreateOptions{Name: p.Job, Config: config, HostConfig: host}
}

const ownerLabel = "sandhub.owner"

// The kernel's bounds for a share of the CPU, of which a core is 1024.
const minShares, maxShares = 2, 1 << 18

func confinement(p Plan, o orders.Orders) *container.HostConfig {
	limits := p.Spec.Limits
	host := &container.HostConfig{
		Runtime: p.Runtime, CapDrop: []string{"ALL"}, CapAdd: p.Image.Capabilities(), SecurityOpt: []string{"no-new-privileges"},
		ReadonlyRootfs: limits.DiskBytes == 0, Tmpfs: map[string]string{},
		// Whatever the daemon's defaults are.
		Init: new(false), IpcMode: container.IPCModePrivate,
		NetworkMode: container.NetworkMode(nodeapi.NetworkFor(p.Spec.Egress)),
		// Or Docker's resolver may forward queries from the host's side of the firewall.
		DNS:       []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})},
		LogConfig: container.LogConfig{Type: "local", Config: map[string]string{"max-size": "2m", "max-file": "2", "compress": "false"}},
		Resources: container.Resources{
			CPUPeriod: orders.CPUPeriod, CPUQuota: o.CPUQuota(), CPUShares: min(max(p.Claim.MilliCPU*1024/1000, minShares), maxShares),
			Memory: limits.MemoryBytes, MemorySwap: limits.MemoryBytes, // memory plus swap
		},
	}
	if limits.Pids > 0 {
		host.PidsLimit = new(orders.HostPids(limits.Pids, p.Class))
		// In the host's kernel, an rlimit would count the processes of every sandbox with the same uid.
		if p.Class != nodeapi.Runc {
			host.Ulimits = []*container.Ulimit{{Name: "nproc", Soft: limits.Pids, Hard: limits.Pids}}
		}
	}
	if limits.DiskBytes > 0 {
		host.StorageOpt = sized(limits.DiskBytes)
	}
	uid, gid, _ := strings.Cut(p.Image.User, ":")
	for _, folder := range o.Scratch {
		host.Tmpfs[folder] = fmt.Sprintf("exec,size=%d,uid=%s,gid=%s", limits.MemoryBytes, uid, gid)
	}
	if p.Claim.GPU != "" {
		host.DeviceRequests = []container.DeviceRequest{{Driver: "nvidia", DeviceIDs: []string{p.Claim.GPU}, Capabilities: [][]string{{"gpu"}}}}
	}
	return host
}

func sized(bytes int64) map[string]string {
	return map[string]string{"size": strconv.FormatInt(bytes, 10)}
}
