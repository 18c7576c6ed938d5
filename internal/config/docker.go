package config

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Docker is the body of the block `runner "docker"`. The hub and the node agent both read it.
type Docker struct {
	Runtimes `hcl:",remain"`

	// StockRuntimes leaves the wrapper unused, even where Docker has it.
	StockRuntimes bool `hcl:"stock_runtimes,optional"`

	// What all sandboxes together may reserve. If empty, it follows from the machine.
	TotalCPU    string `hcl:"total_cpu,optional"`
	TotalMemory string `hcl:"total_memory,optional"`

	TotalMilliCPU, TotalMemoryBytes int64 // the same as numbers, or 0
}

func (d *Docker) finish() []string {
	problems := d.Runtimes.finish()
	if d.TotalCPU != "" {
		cpu, err := resource.ParseQuantity(strings.TrimSpace(d.TotalCPU))
		if d.TotalMilliCPU = cpu.MilliValue(); err != nil || cpu.Sign() <= 0 || cpu.CmpInt64(1<<16) > 0 {
			problems = append(problems, fmt.Sprintf(`total_cpu %q is not a number of cores. Write one such as 16.`, d.TotalCPU))
		}
	}
	if d.TotalMemory != "" {
		size, err := resource.ParseQuantity(strings.TrimSpace(d.TotalMemory))
		if d.TotalMemoryBytes = size.Value(); err != nil || size.CmpInt64(1<<20) < 0 || size.CmpInt64(1<<50) > 0 {
			problems = append(problems, fmt.Sprintf(`total_memory %q is not a size from 1Mi to 1Pi. Write one such as "60Gi".`, d.TotalMemory))
		}
	}
	return problems
}

// readNode gives the Docker runner, which always has an agent, the usual node block if there is none.
func (c *Config) readNode(node *Node) error {
	var problems []string
	if _, onDocker := c.Runner.(*Docker); onDocker {
		if node = cmp.Or(node, &Node{}); node.Listen != "" || node.NomadAddress != "" {
			problems = append(problems, `node: listen and nomad_address do nothing under runner "docker", which is for one machine. Remove them, or use runner "nomad".`)
		}
	}
	if c.Node = node; node != nil {
		problems = append(problems, node.finish()...)
	}
	return sentences(problems)
}
