// Package packages turns a notebook's requirements into an environment, which
// is installed once, in a sandbox of its own, and kept by the hub as an archive.
package packages

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/node/envstore"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	installTime = 15 * time.Minute
	retention   = 7 * 24 * time.Hour
	maxLock     = 1 << 20
)

// Both take their requirements on standard input.
const (
	uvFlags = ` --quiet --no-config --no-python-downloads --python python3 --cache-dir "$HOME/.uv" `
	resolve = `uv pip compile` + uvFlags + `--no-header --no-annotate -`
	install = `cd "$(mktemp -d)" && mkdir files && uv pip install` + uvFlags +
		`--no-deps --compile-bytecode --link-mode hardlink --target files -r - >&2 && tar -cf - -C files .`
)

// An Installer makes each environment once, however many ask.
type Installer struct {
	fleet   *fleet.Fleet
	ctx     context.Context
	work    singleflight.Group // by the digest that was expected
	writing singleflight.Group // by the real one
}

// New returns an installer that works until ctx ends. What the last hub left
// half installed is abandoned.
func New(ctx context.Context, f *fleet.Fleet) *Installer {
	for _, s := range f.All() {
		if s.Use().Kind == store.InstallKind {
			s.Stop(fleet.Stopped, "The hub was restarted during the install.")
		}
	}
	return &Installer{fleet: f, ctx: ctx}
}

// Ensure returns the digest of the environment that has use's Packages, or ""
// if there are none. An install goes on if its caller leaves.
func (i *Installer) Ensure(ctx context.Context, use store.Use, p *profile.Profile) (string, error) {
	if len(use.Packages) == 0 {
		return "", nil
	}
	digest := digestOf(i.fleet.ImageID(ctx, p), use.Packages)
	done := i.work.DoChan(digest, func() (any, error) {
		if i.touchIfComplete(digest) {
			return digest, nil
		}
		return i.install(digest, use, p)
	})
	select {
	case result := <-done:
		return result.Val.(string), result.Err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// touchIfComplete reports whether an environment is complete. Its archive is written
// last, and gets its name only when it is whole.
func (i *Installer) touchIfComplete(digest string) bool {
	return os.Chtimes(i.fleet.Config.EnvironmentArchive(digest), time.Now(), time.Now()) == nil
}

func (i *Installer) lockFile(digest string) string {
	return filepath.Join(i.fleet.Config.EnvironmentsDir(), digest+".lock")
}

// Lock returns the exact versions in an environment.
func (i *Installer) Lock(digest string) string {
	lock, _ := os.ReadFile(i.lockFile(digest))
	return string(lock)
}

// install returns another digest than it is given if the sandbox starts from another image
// than was expected, as when its start is what pulls the image.
func (i *Installer) install(digest string, asker store.Use, p *profile.Profile) (string, error) {
	use := store.Use{
		Kind: store.InstallKind, User: asker.User, Notebook: asker.Notebook, ForJob: asker.Kind == store.JobKind, Packages: asker.Packages, Limit: installTime,
	}
	box, err := i.fleet.StartFor(fleet.NewOwner(use.Kind), use, p)
	if err != nil {
		return "", err
	}
	if err = box.AwaitRunning(i.ctx); err == nil {
		if image := box.Status().ImageID; image != "" {
			digest = digestOf(image, use.Packages)
		}
		_, err, _ = i.writing.Do(digest, func() (any, error) { return nil, i.write(digest, box, use.Packages) })
	}
	if status := box.Status(); errors.Is(err, sandbox.ErrNotRunning) && !status.Live() {
		err = errors.New(status.Reason.Detail)
	}
	if i.ctx.Err() == nil {
		box.Stop(fleet.Finished, "The install is over.")
	}
	if err != nil {
		return "", fmt.Errorf("The packages could not be installed: %w", err)
	}
	return digest, nil
}

func (i *Installer) write(digest string, box *fleet.Sandbox, packages []string) error {
	if i.touchIfComplete(digest) {
		return nil
	}
	run := func(script, input, output string, most int64) error {
		return box.Capture(i.ctx, sandbox.Command{Args: []string{"sh", "-c", script}, Stdin: strings.NewReader(input + "\n")}, output, most)
	}
	if err := run(resolve, strings.Join(packages, "\n"), i.lockFile(digest), maxLock); err != nil {
		return err
	}
	return run(install, i.Lock(digest), i.fleet.Config.EnvironmentArchive(digest), envstore.MaxBytes)
}

// Prune removes the environments that nothing has used for a week.
func (i *Installer) Prune() (err error) {
	for _, s := range i.fleet.All() {
		if digest := s.Use().Environment; digest != "" {
			i.touchIfComplete(digest)
		}
	}
	dir := i.fleet.Config.EnvironmentsDir()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		digest, _, _ := strings.Cut(entry.Name(), ".")
		info, incomplete := os.Stat(i.fleet.Config.EnvironmentArchive(digest))
		if incomplete != nil {
			info, _ = entry.Info()
		}
		if info != nil && time.Since(info.ModTime()) > retention {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
