package fleet

import (
	"strings"

	"github.com/sandhub/sandhub/hubserver/internal/kernel"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// addWorkload makes a spec that of a kernel or a job.
func (s *Sandbox) addWorkload(spec *sandbox.Spec, use store.Use) {
	spec.Headless, spec.Command = true, use.Command
	if use.Kind == store.KernelKind {
		spec.Command = kernel.Command()
		spec.Env["SANDHUB_KERNEL_KEY"], spec.AddressEnv["SANDHUB_KERNEL_HOST"] = s.Token(KernelKey), "{host}"
	}
	if use.Environment != "" {
		spec.Environment = &sandbox.Environment{Digest: use.Environment, Archive: s.fleet.Config.EnvironmentArchive(use.Environment)}
		spec.AddressEnv["SANDHUB_ENVIRONMENT"] = "{environment}"
		spec.AddressEnv["PYTHONPATH"] = strings.TrimSuffix("{environment}:"+spec.Env["PYTHONPATH"], ":")
	}
}

// installerSpec has the profile's size and image, but neither its variables nor root,
// since other profiles may use what it makes.
func (s *Sandbox) installerSpec(spec sandbox.Spec) sandbox.Spec {
	cfg := s.fleet.Config
	spec.Egress, spec.GPU, spec.GPUType = cfg.Bounded(cfg.PackageEgress), false, ""
	if spec.User == sandbox.Root {
		spec.User = ""
	}
	spec.Env = map[string]string{"UV_DEFAULT_INDEX": cfg.PackageIndex}
	return spec
}

// Caveat says what the runner cannot do for kernels and jobs, or is empty.
func (f *Fleet) Caveat() string {
	if runner, ok := f.Runner.(sandbox.Caveated); ok {
		return runner.Caveat()
	}
	return ""
}
