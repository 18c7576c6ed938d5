package process

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// idleCommand runs in a sandbox with no app, for 68 years.
var idleCommand = []string{"sleep", "2147483647"}

// Start implements [sandbox.Runner]. It ignores the image, the runtime class,
// the working folder and the limits. A relative path to the program starts at
// the hub's working folder, though the program runs in the sandbox's.
func (r *Runner) Start(_ context.Context, spec sandbox.Spec) error {
	if err := r.unpackEnvironment(spec.Environment); err != nil {
		return err
	}
	r.starting.Lock()
	defer r.starting.Unlock()
	if r.find(spec.ID) != nil {
		return nil
	}
	b, command, err := r.plan(spec)
	if err != nil {
		return err
	}
	if err = b.folder.create(b.record); err == nil {
		err = b.launch(command)
	}
	if err == nil {
		err = r.follow(b)
	}
	if err != nil {
		err = errors.Join(fmt.Errorf("start sandbox %s: %w", spec.ID, err), b.killProcesses())
		r.awaitRelay(b)
		return errors.Join(err, b.folder.remove())
	}
	return nil
}

// plan settles a sandbox's port, environment and command, and changes nothing.
func (r *Runner) plan(spec sandbox.Spec) (b *box, command []string, err error) {
	if !validID.MatchString(spec.ID) {
		return nil, nil, startFailed(fmt.Sprintf("The sandbox id %q is not lower-case letters and digits.", spec.ID))
	}
	if len(spec.Command) == 0 {
		if spec.Port != 0 {
			return nil, nil, startFailed("The app has no command, and the process runner cannot take one from an image. Set app.command in the profile.")
		}
		spec.Command = idleCommand
	}

	f := folder(filepath.Join(r.dir, spec.ID))
	rec := record{SpecPort: spec.Port, Mark: markVariable + "=" + rand.Text()}
	if spec.Port != 0 {
		if rec.Port, err = r.freePort(); err != nil {
			return nil, nil, err
		}
	}
	if spec.Environment != nil {
		rec.Environment = spec.Environment.Digest
	}
	at := sandbox.Places{
		Host: loopback, Port: rec.Port, Gateway: "http://" + r.gateway.Addr().String(),
		Environment: r.environments().Files(rec.Environment), Temp: f.path(tempDir),
	}
	if rec.Headless = spec.Headless; rec.Headless {
		at.Host = f.path(socketStem)
	}
	if rec.Offline = spec.Headless && !spec.Egress.Internet && canDenyNetwork(); rec.Offline {
		at.Gateway = r.socketPath()
	}
	command, own := spec.Bind(at)
	rec.Env = append(environment(f, own), rec.Mark)

	hubDir, err := os.Getwd()
	if err != nil {
		return nil, nil, fmt.Errorf("find the hub's working folder: %w", err)
	}
	if command[0], err = findProgram(command[0], rec.Env, hubDir); err != nil {
		return nil, nil, startFailed(fmt.Sprintf("The command cannot run: %v. Install it on the hub's machine, or correct its path.", err))
	}
	return newBox(f, rec), command, nil
}

func startFailed(detail string) error {
	return &sandbox.Failure{Cause: sandbox.StartFailed, Detail: detail}
}
