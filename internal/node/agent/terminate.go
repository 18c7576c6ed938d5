package agent

import (
	"context"
	"errors"
	"time"

	"github.com/moby/moby/client"
)

// signalMarked sends signal $1 to each process with $2 in its environment.
// Docker cannot signal an exec, and under Kata and gVisor the host does not see
// its processes, so this runs inside the sandbox, on nothing but sh.
const signalMarked = `for p in /proc/[0-9]*; do
  while IFS= read -r line || [ -n "$line" ]; do
    case $line in *"$2"*) kill -"$1" "${p#/proc/}"; break ;; esac
  done <"$p/environ"
done 2>/dev/null`

const hangUpGrace = 2 * time.Second

// terminate ends the command if it still runs. A hang-up comes first, so that
// what was started under nohup in a terminal goes on.
func (e *execution) terminate(ctx context.Context) error {
	state, err := e.docker.ExecInspect(ctx, e.id, client.ExecInspectOptions{})
	if err != nil || !state.Running && state.PID != 0 {
		return err
	}
	if e.signal(ctx, "HUP") == nil {
		return nil
	}
	return e.signal(ctx, "KILL")
}

// signal returns nil if the command has ended soon after.
func (e *execution) signal(ctx context.Context, name string) error {
	created, err := e.docker.ExecCreate(ctx, e.container, client.ExecCreateOptions{
		Cmd: []string{"sh", "-c", signalMarked, "sh", name, e.marker},
		Env: e.environ, User: e.user,
	})
	if err != nil {
		return err
	}
	if _, err := e.docker.ExecStart(ctx, created.ID, client.ExecStartOptions{Detach: true}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, hangUpGrace, errors.New("it outlived SIG"+name))
	defer cancel()
	if _, err := e.wait(ctx); err != nil {
		return errors.Join(context.Cause(ctx), err)
	}
	return nil
}
