package config

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sandhub/sandhub/internal/sandbox"
)

const defaultKataOverhead = "320Mi"

// Runtimes are the settings of every runner that starts containers.
type Runtimes struct {
	RuntimeClass      string `hcl:"runtime_class,optional"`
	AllowSharedKernel bool   `hcl:"allow_shared_kernel,optional"`
	GPURuntimeClass   string `hcl:"gpu_runtime_class,optional"` // under Nomad, its nvidia_runtime
	KataOverhead      string `hcl:"kata_memory_overhead,optional"`
}

func (r *Runtimes) finish() (problems []string) {
	r.RuntimeClass = cmp.Or(r.RuntimeClass, "kata")
	if err := r.CheckRuntimeClass(r.RuntimeClass); err != nil {
		problems = append(problems, err.Error()+".")
	}
	if r.GPURuntimeClass != "" {
		if err := r.CheckRuntimeClass(r.GPURuntimeClass); err != nil {
			problems = append(problems, "gpu_"+err.Error()+".")
		}
	}
	if _, err := r.KataOverheadBytes(); err != nil {
		problems = append(problems, err.Error()+".")
	}
	return problems
}

// Abilities implements [sandbox.Terms].
func (r *Runtimes) Abilities() sandbox.Abilities {
	return sandbox.Abilities{Isolates: true, SharedKernel: r.AllowSharedKernel, DefaultRuntime: r.RuntimeClass}
}

// Accept implements [sandbox.Terms].
func (r *Runtimes) Accept(shape sandbox.Spec) (class string, refusals []sandbox.Refusal) {
	if shape.Image == "" {
		refusals = append(refusals, sandbox.Refusal{
			Field: "image", Reason: `is not set, and this hub's sandboxes need one. Write, for example, "python:3.13", or give the hub a default_image.`,
		})
	}
	class, err := r.RuntimeClassFor(shape.RuntimeClass, shape.GPU)
	if err != nil {
		refusals = append(refusals, sandbox.Refusal{Field: "runtime_class", Reason: strings.TrimPrefix(err.Error(), "runtime_class ") + "."})
	}
	if err := CheckUser(shape.User, class); err != nil {
		refusals = append(refusals, sandbox.Refusal{Field: "user", Reason: strings.TrimPrefix(err.Error(), "user ") + "."})
	}
	return class, refusals
}

// CheckUser says why a sandbox may not run as a user under a runtime class, if it may not.
func CheckUser(user, class string) error {
	if user == sandbox.Root && class == "runc" {
		return errors.New(`user "root" would be root in the host's own kernel under runc. Set runtime_class to "kata" or "gvisor", or leave user out`)
	}
	return nil
}

// KataOverheadBytes is the memory that a VM takes beyond its sandbox's.
func (r *Runtimes) KataOverheadBytes() (int64, error) {
	size, err := resource.ParseQuantity(cmp.Or(r.KataOverhead, defaultKataOverhead))
	if err != nil || !size.IsZero() && (size.CmpInt64(1<<20) < 0 || size.CmpInt64(1<<40) > 0) {
		return 0, fmt.Errorf(`kata_memory_overhead %q is neither 0 nor a size from 1Mi to 1Ti. Write one such as %q`, r.KataOverhead, defaultKataOverhead)
	}
	return size.Value(), nil
}

// RuntimeClassFor returns the class under which a profile runs, given the one
// that it names, if any, and whether it has a GPU.
func (r *Runtimes) RuntimeClassFor(class string, gpu bool) (string, error) {
	if !gpu {
		class = cmp.Or(class, r.RuntimeClass, "kata")
		return class, r.CheckRuntimeClass(class)
	}
	withGPUs := cmp.Or(r.GPURuntimeClass, "gvisor")
	if class != "" && class != withGPUs {
		return "", fmt.Errorf(`runtime_class %q cannot have a GPU, because GPUs go to one runtime only. `+
			`Write %q or leave it out, or change the runner's gpu_runtime_class (and under Nomad, its nvidia_runtime)`, class, withGPUs)
	}
	return withGPUs, r.CheckRuntimeClass(withGPUs)
}

// CheckRuntimeClass says why sandboxes may not run under class, if they may not.
func (r *Runtimes) CheckRuntimeClass(class string) error {
	switch {
	case class == "kata", class == "gvisor", class == "runc" && r.AllowSharedKernel:
		return nil
	case class == "runc":
		return fmt.Errorf(`runtime_class %q shares the host's kernel with every sandbox. `+
			`Write "kata" or "gvisor", or set allow_shared_kernel = true in the runner block`, class)
	default:
		return fmt.Errorf(`runtime_class %q is unknown. Write "kata", "gvisor" or "runc"`, class)
	}
}
