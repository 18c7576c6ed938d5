package wrapper

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/node/cgroups"
	"github.com/sandhub/sandhub/internal/node/envstore"
	"github.com/sandhub/sandhub/internal/node/orders"
)

// dockerFiles are the only host files that a sandbox keeps, read-only.
var dockerFiles = []string{"/etc/hosts", "/etc/hostname", "/etc/resolv.conf"}

type process struct {
	Args []string `json:"args"`
	Env  []string `json:"env"`
	User struct {
		UID uint32 `json:"uid"`
		GID uint32 `json:"gid"`
	} `json:"user"`
}

// edit applies the orders that it finds in a bundle's config.json. If they name a
// resolver, the result mounts resolvConf, which the caller is to write.
func edit(data []byte, k kernel, bundle string) ([]byte, orders.Orders, error) {
	var o orders.Orders
	var config object
	if err := json.Unmarshal(data, &config); err != nil {
		return nil, o, fmt.Errorf("config.json: %w", err)
	}
	proc, err := get[process](config, "process")
	if err != nil {
		return nil, o, err
	}
	if o, err = orders.Find(proc.Env); err != nil {
		return nil, o, err
	}
	mounts, err := editMounts(config, o.Scratch, proc)
	if err == nil && o.Resolver.IsValid() {
		err = replaceSource(mounts, "/etc/resolv.conf", resolvConf(bundle))
	}
	if err == nil && o.Environment != "" {
		err = errors.Join(envstore.CheckDigest(o.Environment), bindReadOnly(&mounts, envstore.NodeRoot.Files(o.Environment), orders.EnvironmentMount))
	}
	if err == nil && hasInner() {
		err = bindReadOnly(&mounts, orders.InnerSource, inner.Program)
	}
	if err != nil {
		return nil, o, err
	}
	if err := errors.Join(
		setCommand(config, o, proc),
		set(config, o.Environ(proc.Env), "process", "env"),
		set(config, mounts, "mounts"),
		set(config, orders.CPUPeriod, "linux", "resources", "cpu", "period"),
		set(config, o.CPUQuota(), "linux", "resources", "cpu", "quota"),
		set(config, o.MemoryBytes, "linux", "resources", "memory", "limit"),
		set(config, o.MemoryBytes, "linux", "resources", "memory", "swap"), // memory plus swap
		limitProcesses(config, o.Pids, k),
		refuseVsock(config, k),
		addThrottleHook(config, o.DiskBandwidth, k, cgroups.Disks),
	); err != nil {
		return nil, o, err
	}
	if k == guestKernel {
		if err := errors.Join(sizeGuest(config, o), keepSpace(config), shieldRoot(config, bundle)); err != nil {
			return nil, o, err
		}
	}
	data, err = json.Marshal(config)
	return data, o, err
}

// resolvConf stands in for Docker's, which names a resolver that a guest kernel cannot reach.
func resolvConf(bundle string) string { return filepath.Join(bundle, "sandhub-resolv.conf") }

// editMounts drops whatever is bound from the host: Nomad's task folders, and
// the volumes that Docker makes for an image. Neither has a size limit.
func editMounts(config object, scratch []string, proc process) ([]object, error) {
	mounts, err := get[[]object](config, "mounts")
	if err != nil {
		return nil, err
	}
	kept := []object{}
	for _, mount := range mounts {
		target, errTarget := get[string](mount, "destination")
		kind, errKind := get[string](mount, "type")
		options, errOptions := get[[]string](mount, "options")
		err := errors.Join(errTarget, errKind, errOptions)
		if err != nil {
			return nil, err
		}
		bound := kind == "bind" || slices.Contains(options, "bind") || slices.Contains(options, "rbind")
		switch {
		case bound && !slices.Contains(dockerFiles, target):
			continue
		case bound:
			err = set(mount, append(without(options, "rw", "ro"), "ro"), "options")
		case kind == "tmpfs" && slices.Contains(scratch, target):
			options = append(without(options, "noexec", "uid", "gid"),
				fmt.Sprintf("uid=%d", proc.User.UID), fmt.Sprintf("gid=%d", proc.User.GID))
			err = set(mount, options, "options")
		}
		if err != nil {
			return nil, err
		}
		kept = append(kept, mount)
	}
	return kept, nil
}

// hasInner is false until the node's agent has been upgraded too. Tests replace it.
var hasInner = func() bool {
	_, err := os.Stat(orders.InnerSource)
	return err == nil
}

func bindReadOnly(mounts *[]object, source, target string) error {
	mount := object{}
	*mounts = append(*mounts, mount)
	return errors.Join(
		set(mount, "bind", "type"),
		set(mount, source, "source"),
		set(mount, target, "destination"),
		set(mount, []string{"bind", "ro", "nosuid", "nodev"}, "options"),
	)
}

func replaceSource(mounts []object, target, source string) error {
	for _, mount := range mounts {
		if found, _ := get[string](mount, "destination"); found == target {
			return set(mount, source, "source")
		}
	}
	return nil
}

func without(options []string, names ...string) []string {
	return slices.DeleteFunc(options, func(option string) bool {
		name, _, _ := strings.Cut(option, "=")
		return slices.Contains(names, name)
	})
}
