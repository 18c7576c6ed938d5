// Package wrapper is the runtime wrapper. Docker starts it in place of Kata, gVisor
// or runc; it edits the container's config.json, and becomes the real runtime.
package wrapper

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/sandhub/sandhub/internal/node/firewall"
)

// WrapRuntime stands in front of the OCI runtime at path. Unless it is
// to start or signal a container, it returns only if it fails.
func WrapRuntime(path string, args []string) error {
	var err error
	if slices.ContainsFunc(args, createsContainer) {
		err = prepare(flagValue(args, "--bundle", "-b"), kernelOf(path))
	}
	if kernelOf(path) == gVisorKernel {
		// gVisor's own overlay keeps the root in one file, and dies when a quota refuses that a change.
		args = append([]string{"--overlay2=none"}, args...)
		if slices.Contains(args, "kill") {
			return killLikeRunc(path, args)
		}
	}
	if startsContainer(args) {
		return startOrKill(path, args) // the runtime has logged why
	}
	if err == nil {
		err = become(path, args)
	}
	return errors.Join(err, logForContainerd(flagValue(args, "--log"), err))
}

// WrapShim stands in front of a containerd shim. A shim takes no arguments of
// ours, so the real one is found through a link: the path self, plus ".real".
// It returns only if it fails.
func WrapShim(self string, args []string) error {
	self, err := exec.LookPath(self)
	if err != nil {
		return err
	}
	shim, err := filepath.EvalSymlinks(self + ".real")
	if err != nil {
		return fmt.Errorf("%s.real must be a link to the real shim: %w", self, err)
	}
	if len(args) > 0 && args[len(args)-1] == "start" {
		if err := prepare(".", guestKernel); err != nil {
			return err
		}
	}
	return become(shim, args)
}

func createsContainer(arg string) bool {
	return arg == "create" || arg == "run" || arg == "restore"
}

func prepare(bundle string, k kernel) error {
	if err := firewall.Check(); err != nil {
		return err
	}
	file := filepath.Join(bundle, "config.json")
	config, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if bundle, err = filepath.Abs(bundle); err != nil {
		return err
	}
	config, o, err := edit(config, k, bundle)
	if err == nil && o.NetworkBandwidth != 0 {
		// The agent sets it before it lets a frame through, but by then the command has started.
		err = firewall.CheckShaping(o.NetworkBandwidth)
	}
	if err != nil {
		return err
	}
	if o.Resolver.IsValid() {
		err := os.WriteFile(resolvConf(bundle), []byte("nameserver "+o.Resolver.String()+"\n"), 0o644)
		if err := errors.Join(err, os.Chmod(resolvConf(bundle), 0o644)); err != nil { // whatever the umask
			return err
		}
	}
	return os.WriteFile(file, config, 0o600)
}

func become(program string, args []string) error {
	if runtime.GOOS != "linux" {
		return errors.New("the runtime wrapper runs on Linux only")
	}
	path, err := exec.LookPath(program)
	if err == nil {
		err = syscall.Exec(path, append([]string{path}, args...), os.Environ())
	}
	return fmt.Errorf("starting the real runtime %s: %w", program, err)
}

func flagValue(args []string, names ...string) string {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(names, name):
		case joined:
			return value
		case i+1 < len(args):
			return args[i+1]
		}
	}
	return ""
}

// logForContainerd puts a failure in the runtime's log, the only place from
// which it reaches Docker, Nomad and the admin.
func logForContainerd(file string, failure error) error {
	if file == "" {
		return nil
	}
	log, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = json.NewEncoder(log).Encode(map[string]string{"level": "error", "msg": "sandhub: " + failure.Error()})
	return errors.Join(err, log.Close())
}
