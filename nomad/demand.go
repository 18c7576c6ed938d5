package nomad

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/sandhub/sandhub/internal/node/kata"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	mebibyte    = 1 << 20
	minMemoryMB = 10 // the least that Nomad accepts

	runtimePrefix = "sandhub-" // and a runtime_class make Docker's name for it
)

// A demand is what one sandbox asks of a node.
type demand struct {
	runtime  string // Docker's name for it
	milliCPU int64  // to reserve, as is the memory
	memoryMB int64
	spot     bool
	gpu      *regexp.Regexp // matches the models that will do; nil for no GPU
	gpuType  string
	node     string // the name of the only one that will do, if any
}

func (r *Runner) demandOf(spec sandbox.Spec) (demand, error) {
	class, err := r.cfg.RuntimeClassFor(spec.RuntimeClass, spec.GPU)
	if err != nil {
		return demand{}, fail(sandbox.StartFailed, "The profile's %v.", err)
	}
	limits := spec.Limits
	if limits.MilliCPU <= 0 || limits.MemoryBytes <= 0 {
		return demand{}, fail(sandbox.StartFailed, "A sandbox on Nomad needs limits. Set cpu and memory in the profile.")
	}
	// A VM's CPU overhead is not reserved: it is spent only under load, and
	// would count for more than a small cpu_reserve itself.
	if class == "kata" {
		limits.MemoryBytes += r.kataOverhead + kata.GrowthBytes(limits.MemoryBytes)
	}
	d := demand{
		runtime: runtimePrefix + class, spot: spec.Spot,
		milliCPU: cmp.Or(limits.MilliCPUReserve, limits.MilliCPU),
		memoryMB: max((limits.MemoryBytes+mebibyte-1)/mebibyte, minMemoryMB),
	}
	if spec.Image == sandbox.ProbeImage {
		d.node = spec.Env[sandbox.ProbeNodeVariable]
	}
	if spec.GPU {
		d.gpu, d.gpuType = modelPattern(spec.GPUType), spec.GPUType
	}
	return d, nil
}

func (d demand) mhz(mhzPerCore int64) int64 { return max(d.milliCPU*mhzPerCore/1000, 1) }

// modelPattern finds the words of a gpu_type, whole and in order, in a model's
// name. It drops the brands, which clouds and drivers use differently.
func modelPattern(gpuType string) *regexp.Regexp {
	pattern := "(?i)^"
	for word := range strings.SplitSeq(strings.ToLower(gpuType), "-") {
		if word != "" && word != "nvidia" && word != "tesla" {
			pattern += `.*\b` + regexp.QuoteMeta(word) + `\b`
		}
	}
	return regexp.MustCompile(strings.ToValidUTF8(pattern, "\uFFFD"))
}
