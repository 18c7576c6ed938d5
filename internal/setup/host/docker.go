package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sandhub/sandhub/internal/node/kata"
	"github.com/sandhub/sandhub/internal/setup/hostspec"
)

const (
	daemonFile = "/etc/docker/daemon.json"
	dockerUnit = "docker.service"
)

type daemonConfig map[string]json.RawMessage

func readDaemonConfig() (daemonConfig, error) {
	settings := daemonConfig{}
	content, err := os.ReadFile(daemonFile)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && strings.TrimSpace(string(content)) == "") {
		return settings, nil
	}
	if err == nil {
		err = json.Unmarshal(content, &settings)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read (%w). Mend it.", daemonFile, err)
	}
	return settings, nil
}

func (c daemonConfig) file() file {
	content, _ := json.MarshalIndent(c, "", "  ")
	written := file{path: daemonFile, content: append(content, '\n'), mode: 0o644}
	if info, err := os.Stat(daemonFile); err == nil {
		written.mode = info.Mode().Perm() // it may hold a proxy's password
	}
	return written
}

func asJSON[T any](value T) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}

// withRuntimes replaces sandhub's runtimes, and keeps everybody else's.
func (c daemonConfig) withRuntimes(own map[string]dockerRuntime) {
	all := map[string]json.RawMessage{}
	_ = json.Unmarshal(c["runtimes"], &all)
	maps.DeleteFunc(all, func(name string, _ json.RawMessage) bool { return strings.HasPrefix(name, "sandhub-") })
	for name, runtime := range own {
		all[name] = asJSON(runtime)
	}
	if c["runtimes"] = asJSON(all); len(all) == 0 {
		delete(c, "runtimes")
	}
}

type dockerRuntime struct {
	Path        string            `json:"path,omitempty"`
	RuntimeArgs []string          `json:"runtimeArgs,omitempty"`
	RuntimeType string            `json:"runtimeType,omitempty"`
	Options     map[string]string `json:"options,omitempty"`
}

func (m *machine) dockerRuntimes() map[string]dockerRuntime {
	all := map[string]dockerRuntime{
		"kata":   {RuntimeType: wrapperShim, Options: map[string]string{"ConfigPath": kata.Config}},
		"gvisor": {Path: hostspec.NodeBinary, RuntimeArgs: append([]string{"wrapper", find("runsc")}, m.spec.RunscFlags...)},
		"runc":   {Path: hostspec.NodeBinary, RuntimeArgs: []string{"wrapper", find("runc")}},
	}
	used := map[string]dockerRuntime{}
	for _, class := range m.runtimes {
		used["sandhub-"+class] = all[class]
	}
	return used
}

// wantedDaemonConfig returns the machine's daemon.json with set-up's part merged
// in, and the keys of that part.
func (m *machine) wantedDaemonConfig(ctx context.Context) (merged, own daemonConfig, err error) {
	if merged, err = readDaemonConfig(); err != nil {
		return nil, nil, err
	}
	own = daemonConfig{"live-restore": asJSON(true)}
	if !m.storageSuits(ctx) || m.record.DockerBefore["storage-driver"] != nil {
		features := map[string]json.RawMessage{}
		_ = json.Unmarshal(merged["features"], &features)
		features["containerd-snapshotter"] = asJSON(false) // it takes no size
		own["storage-driver"], own["features"] = asJSON("btrfs"), asJSON(features)
	}
	if m.ownsStorage() {
		own["data-root"] = asJSON(storageDir)
	}
	maps.Copy(merged, own)
	merged.withRuntimes(m.dockerRuntimes())
	return merged, own, nil
}

func (m *machine) checkDocker(ctx context.Context) error {
	if _, err := readDaemonConfig(); err != nil || find("dockerd") == "" {
		return err
	}
	if m.uses("kata") && !atLeast(ctx, 26, 0, find("dockerd"), "--version") {
		return errors.New("Kata needs Docker 26 or later, and this machine has an older one. Upgrade it, or remove it for set-up to install its own.")
	}
	if !atLeast(ctx, 20, 10, find("dockerd"), "--version") {
		return errors.New("sandhub needs Docker 20.10 or later. Upgrade it, or remove it for set-up to install its own.")
	}
	if m.storageSuits(ctx) || m.record.DockerBefore["storage-driver"] != nil {
		return nil
	}
	return m.checkNothingIsHidden(ctx)
}

func (m *machine) checkNothingIsHidden(ctx context.Context) error {
	// Unlike `docker info`, this fails without a daemon in every version.
	if _, err := run(ctx, "docker", "version"); err != nil {
		if slices.Contains(m.record.Installed, "Docker") {
			return nil // its install was interrupted
		}
		return fmt.Errorf("Docker does not answer, so new storage might hide what it holds. Start it. (%w)", err)
	}
	if holds, _ := run(ctx, "docker", "info", "--format", "{{.Containers}} containers and {{.Images}} images"); holds != "0 containers and 0 images" {
		return fmt.Errorf("Docker's storage cannot limit a sandbox's disk, and new storage would hide its %s. "+
			"Remove them, or move Docker's data to btrfs, or to XFS mounted with pquota.", holds)
	}
	return nil
}

func (m *machine) dockerSteps() []step {
	const merge = "merge sandhub's runtimes into " + daemonFile
	return []step{m.storageStep(), {
		name: merge, needs: []string{ownRunsc},
		rename: func(ctx context.Context) string {
			if m.reloadWillDo(ctx) {
				return merge + ", and reload Docker"
			}
			return merge
		},
		changes: func(ctx context.Context) []string {
			if m.reloadWillDo(ctx) {
				return nil
			}
			return []string{daemonFile}
		},
		done: func(ctx context.Context) bool {
			now, _ := readDaemonConfig()
			merged, _, err := m.wantedDaemonConfig(ctx)
			return err == nil && string(asJSON(now)) == string(asJSON(merged))
		},
		apply: m.mergeDaemonConfig,
	}, m.serviceStep(dockerUnit, []string{daemonFile}, func(ctx context.Context) error {
		return runAll(ctx, []string{"docker", "info"})
	})}
}

func (m *machine) mergeDaemonConfig(ctx context.Context) error {
	before, _ := readDaemonConfig()
	reload := m.reloadWillDo(ctx)
	merged, own, err := m.wantedDaemonConfig(ctx)
	if err != nil {
		return err
	}
	for key := range own {
		if m.record.DockerBefore[key] == nil {
			m.record.DockerBefore[key] = asJSON(before[key]) // null if it was not there
		}
	}
	if err := m.save(); err != nil {
		return err
	}
	if err := merged.file().write(); err != nil || !reload {
		return err
	}
	// If Docker does not take them, the next step restarts it.
	if succeeds(ctx, "systemctl", "reload", dockerUnit) && await(ctx, time.Minute, func() error { return m.dockerHasRuntimes(ctx) }) == nil {
		m.record.Started[dockerUnit] = inputsDigest([]string{daemonFile})
	}
	return m.save()
}

// reloadWillDo reports whether Docker runs with all that it should have but the runtimes, which it can take without a restart.
func (m *machine) reloadWillDo(ctx context.Context) bool {
	now, _ := readDaemonConfig()
	merged, _, err := m.wantedDaemonConfig(ctx)
	delete(now, "runtimes")
	delete(merged, "runtimes")
	return err == nil && string(asJSON(now)) == string(asJSON(merged)) &&
		m.record.Started[dockerUnit] == inputsDigest([]string{daemonFile}) && succeeds(ctx, "systemctl", "is-active", dockerUnit)
}

// dockerHasRuntimes asks, since a reload is only a signal. Docker shows a shim's name, but not its settings.
func (m *machine) dockerHasRuntimes(ctx context.Context) error {
	out, err := run(ctx, "docker", "info", "--format", "{{json .Runtimes}}")
	var has map[string]struct {
		Path        string
		RuntimeArgs []string
	}
	if err == nil {
		err = json.Unmarshal([]byte(out), &has)
	}
	if err != nil {
		return err
	}
	for name, want := range m.dockerRuntimes() {
		if got, ok := has[name]; !ok || got.Path != want.Path || !slices.Equal(got.RuntimeArgs, want.RuntimeArgs) {
			return fmt.Errorf("Docker has not loaded the runtime %s", name)
		}
	}
	return nil
}
