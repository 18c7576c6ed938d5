package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/envstore"
	"github.com/sandhub/sandhub/internal/node/kata"
	"github.com/sandhub/sandhub/internal/node/orders"
	"github.com/sandhub/sandhub/internal/setup/hostspec"
)

// Remove ends every sandbox on the machine, and takes away what set-up put there.
// The hub's data stays unless deleteData is set. It can be run again if it fails.
func Remove(ctx context.Context, deleteData bool, undoNetwork func(context.Context) error, progress io.Writer) error {
	unlock, err := lock()
	if err != nil {
		return err
	}
	defer unlock()
	r, err := readRecord()
	if errors.Is(err, ErrNotSetUp) && !deleteData {
		return nil
	} else if err != nil && !errors.Is(err, ErrNotSetUp) {
		return err
	}
	for _, part := range []struct {
		name   string
		remove func(context.Context) error
	}{
		{"stop the services and the sandboxes", func(ctx context.Context) error { return r.stopAll(ctx, undoNetwork) }},
		{"restore Docker's config", r.restoreDocker},
		{"remove the programs that set-up installed", r.uninstall},
		{"remove sandhub", func(ctx context.Context) error { return removeOwn(ctx, deleteData) }},
	} {
		_, _ = fmt.Fprintln(progress, "Now:", part.name)
		if err := part.remove(ctx); err != nil {
			return fmt.Errorf("could not %s: %w", part.name, err)
		}
	}
	return nil
}

func removeUnits(ctx context.Context, units ...string) error {
	for _, unit := range units {
		if path := unitDir + "/" + unit; exists(path) {
			if err := runAll(ctx, []string{"systemctl", "disable", "--now", unit}); err != nil {
				return err
			}
			_, _ = run(ctx, "systemctl", "kill", "--signal", "KILL", unit) // the helpers that Nomad leaves for its tasks
			if err := runAll(ctx, []string{"rm", path}, []string{"systemctl", "daemon-reload"}); err != nil {
				return err
			}
			_, _ = run(ctx, "systemctl", "reset-failed", unit) // Nomad exits with 1 when it is told to stop
		}
	}
	return nil
}

// stopAll takes the firewall away only when no sandbox is left behind it.
func (r record) stopAll(ctx context.Context, undoNetwork func(context.Context) error) error {
	if err := removeUnits(ctx, hubUnit, nomadUnit); err != nil {
		return err
	}
	// A set-up that never started Docker has no sandboxes, and may have left a Docker that cannot start.
	if find("dockerd") == "" || r.Started[dockerUnit] == "" {
		return removeUnits(ctx, agentUnit, bothUnit)
	}
	if err := runAll(ctx, []string{"systemctl", "start", dockerUnit}); err != nil {
		return err
	}
	if err := removeSandboxesAndAgent(ctx); err != nil {
		return err
	}
	if err := removeUnits(ctx, bothUnit); err != nil {
		return err
	}
	return undoNetwork(ctx)
}

func (r record) restoreDocker(ctx context.Context) error {
	settings, err := readDaemonConfig()
	if err != nil {
		return err
	}
	for key, before := range r.DockerBefore {
		if settings[key] = before; string(before) == "null" {
			delete(settings, key)
		}
	}
	settings.withRuntimes(nil)
	if len(settings) == 0 {
		err = os.RemoveAll(daemonFile)
	} else {
		err = settings.file().write()
	}
	if err != nil {
		return err
	}
	if slices.Contains(r.Installed, "storage") {
		// The socket would start Docker again. If either stays, the unmounting says so.
		_, _ = run(ctx, "systemctl", "stop", "docker.socket", dockerUnit)
		if err := removeUnits(ctx, storageUnit); err != nil {
			return err
		}
	}
	untouched := len(r.DockerBefore) == 0 && !slices.Contains(r.Installed, "storage")
	if untouched || find("dockerd") == "" || slices.Contains(r.Installed, "Docker") {
		return nil
	}
	_, _ = run(ctx, "systemctl", "reset-failed", dockerUnit) // it allows three starts a minute
	return runAll(ctx, []string{"systemctl", "restart", dockerUnit})
}

func (r record) uninstall(ctx context.Context) error {
	paths := map[string][]string{
		"Nomad": {ownNomad}, "gVisor": {ownRunsc}, "Kata": {kataDir, kataPartial},
		"storage": {storageImage, storageImage + ".partial", storageDir}, "Docker": {dockerSources, dockerKey},
		extensionName: {config.DefaultExtension},
	}
	for _, program := range r.Installed {
		if program == "Docker" && find("dockerd") != "" {
			if err := runAll(ctx, aptGet(append([]string{"purge"}, dockerPackages...)...)); err != nil {
				return err
			}
			_, _ = run(ctx, "rmdir", "/opt/containerd/bin", "/opt/containerd/lib", "/opt/containerd") // containerd makes them, for plug-ins
		}
		if err := removePaths(ctx, paths[program]...); err != nil {
			return err
		}
	}
	return nil
}

func removePaths(ctx context.Context, paths ...string) error {
	return runAll(ctx, append([]string{"rm", "-rf", "--one-file-system", "--"}, paths...))
}

// unmountTasks takes away the small file system that Nomad leaves mounted for each task.
func unmountTasks(ctx context.Context) {
	mounts, _ := run(ctx, "findmnt", "--raw", "--noheadings", "--output", "TARGET")
	for _, target := range slices.Backward(strings.Fields(mounts)) {
		if strings.HasPrefix(target, nomadDir+"/") {
			_, _ = run(ctx, "umount", "--lazy", target)
		}
	}
}

// removeOwn removes the record last, since a second try needs it.
func removeOwn(ctx context.Context, deleteData bool) error {
	unmountTasks(ctx)
	if environments := string(envstore.NodeRoot); !succeeds(ctx, "mountpoint", "--quiet", environments) { // or other nodes share them
		_ = removePaths(ctx, environments)
	}
	if deleteData && exists(dataDir) {
		// The folder itself may be a volume's mount point.
		if err := runAll(ctx, []string{"find", dataDir, "-mindepth", "1", "-delete"}); err != nil {
			return err
		}
		_ = os.Remove(dataDir)
		_, _ = run(ctx, "userdel", hubUser)
	}
	_ = os.Remove(filepath.Dir(config.DefaultExtension))     // unless it has somebody else's files
	uploads, _ := filepath.Glob("/var/lib/sandhub-upload-*") // left by a connection that was cut
	return removePaths(ctx, append(uploads, nomadDir, orders.StateDir, "/run/sandhub", kata.DropInPath(kata.Config), wrapperShim, wrapperShim+".real", hostspec.SQLBinary, hostspec.NodeBinary, hostspec.Binary, etcDir)...)
}
