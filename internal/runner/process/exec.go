package process

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// Exec implements [sandbox.Runner]. When ctx ends, it kills the command's group.
func (r *Runner) Exec(ctx context.Context, id string, command sandbox.Command) (int, error) {
	b, err := r.running(id)
	if err != nil {
		return 0, err
	}
	var cmd *exec.Cmd
	if slices.Equal(command.Args, []string{inner.Program}) {
		cmd, err = r.innerCommand(ctx, b)
	} else {
		cmd, err = b.command(ctx, command.Args)
	}
	if err != nil {
		return 0, err
	}

	s := newStreams()
	defer s.close()
	if command.Terminal != nil {
		err = s.attachTerminal(cmd, command)
	} else {
		err = s.attachPipes(cmd, command)
	}
	if err != nil {
		return 0, err
	}
	exited, err := b.spawn(cmd)
	if err != nil {
		return 0, err
	}
	s.closeChildEnds()

	select {
	case <-exited:
		err = s.drain(ctx)
	case <-ctx.Done():
	}
	switch {
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case err != nil:
		return 0, err
	case b.life.Err() != nil && !cmd.ProcessState.Exited():
		return 0, notRunning(id)
	}
	return exitCode(cmd.ProcessState), nil
}

func (b *box) command(ctx context.Context, args []string) (*exec.Cmd, error) {
	if len(args) == 0 {
		return nil, errors.New("the command is empty")
	}
	home := b.folder.path(homeDir)
	program, err := findProgram(args[0], b.Env, home)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program)
	cmd.Args, cmd.Dir, cmd.Env = args, home, slices.Clone(b.Env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if b.Offline {
		unshareNetwork(cmd.SysProcAttr)
	}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd, nil
}

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
