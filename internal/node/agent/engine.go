package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/containerspec"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// stockNames are those under which Docker usually has each runtime class.
var stockNames = map[string][]string{
	nodeapi.Kata:   {"kata", "kata-runtime", "kata-qemu", "io.containerd.kata.v2"},
	nodeapi.GVisor: {"runsc", "gvisor"},
	nodeapi.Runc:   {"runc"},
}

// An engine is what the machine and its Docker offer to sandboxes.
type engine struct {
	name       string
	total      capacity
	runtimes   map[string]string // Docker's name, by class
	unenforced []string          // the limits that Docker would drop with no more than a warning
	sizesDisks bool
	dataRoot   string
}

func describeEngine(info system.Info, cfg *config.Docker, gpus []gpu) *engine {
	const keptBack = 1 << 30 // for the system, the hub and Docker
	e := &engine{
		name: info.Name, dataRoot: info.DockerRootDir, runtimes: map[string]string{},
		total: capacity{
			milliCPU:    cmp.Or(cfg.TotalMilliCPU, int64(info.NCPU)*1000),
			memoryBytes: cmp.Or(cfg.TotalMemoryBytes, info.MemTotal-min(keptBack, info.MemTotal/4)),
			gpus:        gpus,
		},
		// containerd's image store takes a size, and ignores it.
		sizesDisks: info.Driver == "btrfs" || info.Driver == "zfs" ||
			info.Driver == "overlay2" && slices.Contains(info.DriverStatus, [2]string{"Backing Filesystem", "xfs"}),
	}
	for class, names := range stockNames {
		if !cfg.StockRuntimes {
			names = slices.Concat([]string{nodeapi.WrapperPrefix + class}, names)
		}
		if i := slices.IndexFunc(names, func(name string) bool { _, has := info.Runtimes[name]; return has }); i >= 0 {
			e.runtimes[class] = names[i]
		}
	}
	for limit, enforced := range map[string]bool{"memory": info.MemoryLimit, "swap": info.SwapLimit, "CPU": info.CPUCfsQuota, "processes": info.PidsLimit} {
		if !enforced {
			e.unenforced = append(e.unenforced, limit)
		}
	}
	slices.Sort(e.unenforced)
	return e
}

// refusal says why no such sandbox could start here, even on the empty machine, or is nil.
func (e *engine) refusal(d nodeapi.Demand, spot bool) *sandbox.Failure {
	runtime, none := e.runtimes[d.Class], func(format string, args ...any) *sandbox.Failure {
		return sandbox.Fail(sandbox.NoNode, format, args...)
	}
	switch fit, _ := e.total.fit(d); {
	case runtime == "" && stockNames[d.Class] != nil:
		return none("Docker has no runtime for runtime_class %q: register one as %q in its daemon.json, or choose another runtime_class.", d.Class, stockNames[d.Class][0])
	case runtime == "":
		return none("The node agent does not know runtime_class %q: %v.", d.Class, nodeapi.ErrOtherRelease)
	case len(e.unenforced) > 0:
		return none("Docker cannot limit a container's %s: turn on that cgroup controller in the kernel, as `docker info` warns.", strings.Join(e.unenforced, " or "))
	case d.CapsDiskSize && !e.sizesDisks:
		return none("Docker's storage cannot enforce disk: move its data to btrfs, or to overlay2 on XFS with pquota, or take disk out of the profile.")
	case d.CapsDiskBandwidth && d.Class != nodeapi.Runc && !containerspec.Wrapped(runtime):
		return none("The stock runtime %q cannot enforce disk_bandwidth: register it behind sandhub's wrapper as %q, or take disk_bandwidth out of the profile.",
			runtime, nodeapi.WrapperPrefix+d.Class)
	case d.Spot != spot:
		return none("The profile has spot = %t and the machine has not: set the same in the profile and the node block.", d.Spot)
	case d.GPU && len(e.total.gpus) == 0:
		return none("The machine has no GPU with NVIDIA's driver: install that, or take gpu out of the profile.")
	case d.GPU && len(e.total.suitable(d)) == 0:
		return none("The machine has no GPU of the type %q, but %q: change gpu_type.", d.GPUType, modelsOf(e.total.gpus))
	case fit == 0:
		return sandbox.Fail(sandbox.TooBig, "The profile reserves %dm of CPU and %dMi of memory, with any VM's overhead, and the machine has %dm and %dMi: make the profile smaller.",
			d.MilliCPU, d.MemoryBytes>>20, e.total.milliCPU, e.total.memoryBytes>>20)
	}
	return nil
}

func (l *launcher) lookAtEngine(ctx context.Context) (*engine, error) {
	info, err := l.docker.Info(ctx, client.InfoOptions{})
	if err != nil {
		return nil, err
	}
	e := describeEngine(info.Info, l.cfg, findGPUs("/"))
	l.engine.Store(e)
	return e, nil
}

// engineFor goes by what Docker last said, since asking takes long. It asks again before it refuses.
func (l *launcher) engineFor(ctx context.Context, d nodeapi.Demand) (*engine, error) {
	if e := l.engine.Load(); e != nil && e.refusal(d, l.spot) == nil {
		return e, nil
	}
	e, err := l.lookAtEngine(ctx)
	if err != nil {
		return nil, err
	} else if refusal := e.refusal(d, l.spot); refusal != nil {
		return nil, refusal
	}
	return e, nil
}
