package nodeapi

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/kata"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// The runtime classes.
const (
	Kata   = "kata"
	GVisor = "gvisor"
	Runc   = "runc"
)

// WrapperPrefix and a runtime class make Docker's name for that runtime behind the wrapper.
const WrapperPrefix = "sandhub-"

// A Demand is what one sandbox asks of a node.
type Demand struct {
	Class       string `json:"class"`
	MilliCPU    int64  `json:"milliCPU"` // to reserve, as is the memory
	MemoryBytes int64  `json:"memoryBytes"`
	Spot        bool   `json:"spot,omitempty"`
	GPU         bool   `json:"gpu,omitempty"`
	GPUType     string `json:"gpuType,omitempty"`

	CapsDiskSize      bool `json:"capsDiskSize,omitempty"`
	CapsDiskBandwidth bool `json:"capsDiskBandwidth,omitempty"`
}

// DemandOf fails with a *sandbox.Failure if no node could be asked for such a sandbox.
func DemandOf(spec sandbox.Spec, runtimes *config.Runtimes) (Demand, error) {
	class, err := runtimes.RuntimeClassFor(spec.RuntimeClass, spec.GPU)
	if err = cmp.Or(err, config.CheckUser(spec.User, class)); err != nil {
		return Demand{}, sandbox.Fail(sandbox.StartFailed, "The profile's %v.", err)
	}
	limits := spec.Limits
	if limits.MilliCPU <= 0 || limits.MemoryBytes <= 0 || min(limits.MilliCPUReserve, limits.DiskBytes, limits.Pids, limits.NetworkBandwidth, limits.DiskBandwidth) < 0 {
		return Demand{}, sandbox.Fail(sandbox.StartFailed, "A sandbox needs limits. Set cpu and memory in the profile.")
	}
	d := Demand{
		Class: class, MilliCPU: cmp.Or(limits.MilliCPUReserve, limits.MilliCPU), MemoryBytes: limits.MemoryBytes,
		Spot: spec.Spot, GPU: spec.GPU, GPUType: spec.GPUType,
		CapsDiskSize: limits.DiskBytes > 0, CapsDiskBandwidth: limits.DiskBandwidth > 0,
	}
	// A VM's CPU overhead is not reserved: it is spent only under load, and
	// would count for more than a small cpu_reserve itself.
	if class == Kata {
		overhead, err := runtimes.KataOverheadBytes()
		d.MemoryBytes += overhead + kata.GrowthBytes(limits.MemoryBytes)
		return d, err
	}
	return d, nil
}

// GPUModels finds the words of a gpu_type, whole and in order, in a model's
// name. It drops the brands, which clouds and drivers use differently.
func GPUModels(gpuType string) *regexp.Regexp {
	pattern := "(?i)^"
	for word := range strings.SplitSeq(strings.ToLower(gpuType), "-") {
		if word != "" && word != "nvidia" && word != "tesla" {
			pattern += `.*\b` + regexp.QuoteMeta(word) + `\b`
		}
	}
	return regexp.MustCompile(strings.ToValidUTF8(pattern, "\uFFFD"))
}
