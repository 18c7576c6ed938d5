package process

import (
	"context"
	"os"
	"os/exec"

	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/inner/program"
)

// innerCommand starts the inner agent on a socket of the sandbox's own.
func (r *Runner) innerCommand(ctx context.Context, b *box) (*exec.Cmd, error) {
	path, err := r.innerProgram()
	if err != nil {
		return nil, err
	}
	cmd, err := b.command(ctx, []string{path})
	if err != nil {
		return nil, err
	}
	cmd.Args[0], cmd.Env = inner.Name, append(cmd.Env, inner.SocketVariable+"="+b.socketFor(inner.Port))
	return cmd, nil
}

// innerProgram installs it at the first call, since many hubs never need it.
func (r *Runner) innerProgram() (string, error) {
	if !program.IsCarried() {
		return os.Executable()
	}
	r.unpacking.Lock()
	defer r.unpacking.Unlock()
	path := r.dir + "." + inner.Name
	if !r.hasInner {
		if err := program.Install(path); err != nil {
			return "", err
		}
		r.hasInner = true
	}
	return path, nil
}
