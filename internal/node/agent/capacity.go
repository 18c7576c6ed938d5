package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandhub/sandhub/internal/node/containerspec"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A capacity is what sandboxes may reserve of the machine, or what is left of that.
type capacity struct {
	milliCPU, memoryBytes int64
	gpus                  []gpu
}

type gpu struct{ uuid, model string }

func (c capacity) less(claim containerspec.Claim) capacity {
	return capacity{
		c.milliCPU - claim.MilliCPU, c.memoryBytes - claim.MemoryBytes,
		slices.DeleteFunc(slices.Clone(c.gpus), func(g gpu) bool { return g.uuid == claim.GPU }),
	}
}

func (c capacity) suitable(d nodeapi.Demand) []gpu {
	models := nodeapi.GPUModels(d.GPUType)
	return slices.DeleteFunc(slices.Clone(c.gpus), func(g gpu) bool { return !models.MatchString(g.model) })
}

// fit counts the sandboxes that fit, and names what runs out first.
func (c capacity) fit(d nodeapi.Demand) (int, string) {
	count, limit := c.memoryBytes/max(d.MemoryBytes, 1), sandbox.WordMemory
	if byCPU := c.milliCPU / max(d.MilliCPU, 1); byCPU < count {
		count, limit = byCPU, sandbox.WordCPU
	}
	if d.GPU {
		if byGPU := int64(len(c.suitable(d))); byGPU <= count {
			count, limit = byGPU, sandbox.WordGPU
		}
	}
	return int(max(count, 0)), limit
}

// claim returns what one sandbox would hold, or what is lacking for it.
func (c capacity) claim(d nodeapi.Demand) (claim containerspec.Claim, lacking string) {
	if count, limit := c.fit(d); count == 0 {
		return claim, limit
	}
	claim = containerspec.Claim{MilliCPU: d.MilliCPU, MemoryBytes: d.MemoryBytes}
	if d.GPU {
		claim.GPU = c.suitable(d)[0].uuid
	}
	return claim, ""
}

// findGPUs asks NVIDIA's driver, which answers in a container too, where there is no nvidia-smi.
func findGPUs(root string) (gpus []gpu) {
	files, _ := filepath.Glob(filepath.Join(root, "proc/driver/nvidia/gpus/*/information"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		facts := map[string]string{}
		for line := range strings.Lines(string(content)) {
			name, value, _ := strings.Cut(line, ":")
			facts[name] = strings.TrimSpace(value)
		}
		// The driver shows question marks for a GPU that it has yet to open.
		if uuid := facts["GPU UUID"]; uuid != "" && !strings.Contains(uuid, "?") && facts["GPU Excluded"] != "Yes" {
			gpus = append(gpus, gpu{uuid, facts["Model"]})
		}
	}
	return gpus
}

func modelsOf(gpus []gpu) (models []string) {
	for _, g := range gpus {
		models = append(models, g.model)
	}
	slices.Sort(models)
	return slices.Compact(models)
}
