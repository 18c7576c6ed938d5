package nomad

import (
	"regexp"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	mebibyte    = 1 << 20
	minMemoryMB = 10 // the least that Nomad accepts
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
	asked, err := nodeapi.DemandOf(spec, &r.cfg.Runtimes)
	if err != nil {
		return demand{}, err
	}
	d := demand{
		runtime: nodeapi.WrapperPrefix + asked.Class, spot: asked.Spot,
		milliCPU: asked.MilliCPU, memoryMB: max((asked.MemoryBytes+mebibyte-1)/mebibyte, minMemoryMB),
	}
	if spec.Image == sandbox.ProbeImage {
		d.node = spec.Env[sandbox.ProbeNodeVariable]
	}
	if spec.GPU {
		d.gpu, d.gpuType = nodeapi.GPUModels(spec.GPUType), spec.GPUType
	}
	return d, nil
}

func (d demand) mhz(mhzPerCore int64) int64 { return max(d.milliCPU*mhzPerCore/1000, 1) }
