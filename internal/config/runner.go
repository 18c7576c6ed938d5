package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/gohcl"

	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/sandbox"
)

type runnerSettings interface {
	sandbox.Terms

	// finish fills in defaults, and returns a sentence for each thing that is wrong.
	finish() []string
}

func (c *Config) readRunner(runner *block) error {
	if c.Runner = new(Process); runner == nil {
		return nil
	}
	all := map[string]runnerSettings{"docker": new(Docker), "nomad": new(Nomad), "process": new(Process)}
	settings := all[strings.ToLower(runner.Name)]
	if settings == nil {
		return fmt.Errorf("runner %q does not exist. %s", runner.Name, fields.Suggest(runner.Name, slices.Sorted(maps.Keys(all))))
	}
	c.Runner = settings
	errs := gohcl.DecodeBody(runner.Body, functions, settings).Errs()
	return errors.Join(append(errs, sentences(settings.finish()))...)
}

// Process is the body of the block `runner "process"`.
type Process struct{}

func (*Process) finish() []string { return nil }

// Abilities implements [sandbox.Terms].
func (*Process) Abilities() sandbox.Abilities { return sandbox.Abilities{} }

// Accept implements [sandbox.Terms]. What the runner cannot enforce, it ignores.
func (*Process) Accept(shape sandbox.Spec) (string, []sandbox.Refusal) {
	return shape.RuntimeClass, nil
}

// ShapeOf is the part of a spec that all sandboxes of a profile share.
func (c *Config) ShapeOf(p *profile.Profile) sandbox.Spec {
	return sandbox.Spec{
		Image: c.ImageOf(p), RuntimeClass: p.RuntimeClass, WorkDir: p.WorkDir, User: p.User, Egress: c.EgressOf(p),
		GPU: p.GPU > 0, GPUType: p.GPUType, Spot: p.Spot,
		Limits: sandbox.Limits{
			MilliCPU: p.MilliCPU, MilliCPUReserve: p.MilliCPUReserve,
			MemoryBytes: p.MemoryBytes, DiskBytes: p.DiskBytes, Pids: p.Pids,
			NetworkBandwidth: p.NetworkBandwidth, DiskBandwidth: p.DiskBandwidth,
		},
	}
}

// RuntimeClassOf returns the class under which a profile's sandboxes run.
func (c *Config) RuntimeClassOf(p *profile.Profile) string {
	class, _ := c.Runner.Accept(c.ShapeOf(p))
	return class
}

// CheckProfile refuses a valid profile that this hub's runner could never start.
func (c *Config) CheckProfile(p *profile.Profile) error {
	r := fields.NewReader(fields.Input{})
	_, refusals := c.Runner.Accept(c.ShapeOf(p))
	for _, refusal := range refusals {
		r.Refuse(refusal.Field, "%s", refusal.Reason)
	}
	return r.Finish(fmt.Sprintf("profile %q", p.Name))
}
