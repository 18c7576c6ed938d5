package host

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

const ownRunsc = "/usr/local/bin/runsc"

func (m *machine) gVisorSteps() []step {
	if !m.uses("gvisor") {
		return nil
	}
	// Set-up's own comes first in the search, so another that does not work can stay where it is.
	install := m.installStep("gVisor", gvisorRelease, func(ctx context.Context) bool {
		runsc := find("runsc")
		return runsc == ownRunsc || (runsc != "" && m.tryRunsc(ctx, runsc) == nil)
	}, m.installGVisor)
	install.changes = changing(ownRunsc)
	return []step{install}
}

func (m *machine) checkGVisor(ctx context.Context) error {
	if !m.uses("gvisor") || !m.isTheirs("gVisor", ownRunsc) {
		return nil
	}
	if err := m.tryRunsc(ctx, ownRunsc); err != nil {
		return fmt.Errorf("%s cannot start a sandbox. Upgrade it, or move it away for set-up to install its own. (%w)", ownRunsc, err)
	}
	return nil
}

const trialBundle = `{
  "ociVersion": "1.0.0",
  "root": {"path": "/", "readonly": true},
  "process": {"args": ["/bin/true"], "cwd": "/"},
  "linux": {"namespaces": [{"type": "pid"}, {"type": "mount"}, {"type": "network"}]}
}`

// tryRunsc starts a sandbox, since no version tells: the one in Debian 13 fails only on newer kernels.
func (m *machine) tryRunsc(ctx context.Context, runsc string) error {
	bundle, err := os.MkdirTemp("", "sandhub-trial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(bundle) }()
	if err := os.WriteFile(filepath.Join(bundle, "config.json"), []byte(trialBundle), 0o600); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	flags := slices.Concat([]string{"--overlay2=none"}, m.spec.RunscFlags, []string{"--ignore-cgroups", "--root", filepath.Join(bundle, "state")})
	_, err = run(ctx, runsc, append(flags, "run", "--bundle", bundle, filepath.Base(bundle))...)
	return err
}

func (m *machine) installGVisor(ctx context.Context) error {
	url := fmt.Sprintf("https://storage.googleapis.com/gvisor/releases/release/%s/%s/runsc",
		gvisorRelease, map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH])
	return m.download(ctx, url, url+".sha512", func(path string) error {
		program, err := os.Open(path)
		if err != nil {
			return err
		}
		defer program.Close()
		return file{path: ownRunsc, mode: 0o755}.writeFrom(program)
	})
}
