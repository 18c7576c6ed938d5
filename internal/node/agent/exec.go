package agent

import (
	"context"
	"crypto/rand"
	"encoding/gob"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/node/kata"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/node/orders"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// Docker cannot be told to have no detach keys, and its default swallows ctrl-p.
const unlikelyDetachKeys = "ctrl-^,ctrl-^,ctrl-],ctrl-^,ctrl-^,ctrl-],ctrl-^,ctrl-@"

// sizeFirst runs a command once its terminal has a size, since Kata and gVisor
// ignore the one that Docker starts it with. It leaves a size that has come meanwhile.
const sizeFirst = `case $(stty size 2>/dev/null) in "" | "0 0") stty rows "$1" cols "$2" 2>/dev/null ;; esac; shift 2; exec "$@"`

// An execution is a command that Docker runs in a sandbox.
type execution struct {
	docker    *client.Client
	id        string
	container string
	user      string // empty for the container's
	environ   []string
	marker    string // in the environment of the command and its children
	terminal  bool
	streams   client.HijackedResponse
}

func (s *server) exec(w http.ResponseWriter, r *http.Request) error {
	var req nodeapi.ExecRequest
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		return err
	}
	if len(req.Args) == 0 {
		return errors.New("there is no command to run")
	}
	target, err := s.containers.secured(r.PathValue("alloc"))
	if err != nil {
		return err
	}
	// Under the container's life, because a start that is cut short could not be ended.
	e, err := startExecution(target.life, s.docker, target, req)
	if errdefs.IsNotFound(err) || errdefs.IsConflict(err) || target.life.Err() != nil {
		return sandbox.ErrNotRunning
	}
	if err != nil {
		return err
	}
	defer func() {
		e.streams.Close()
		// The usual reason for an error is a sandbox that is ending, which shows a moment later.
		if err := e.terminate(target.life); err != nil && pause(target.life, hangUpGrace) == nil {
			s.log.Warn("a command goes on although its caller left", "error", err)
		}
	}()
	hub, err := upgrade(w, r)
	if err != nil {
		return err
	}
	defer hub.Close()

	// Docker can leave an exec open for ever when its container is killed.
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	defer cancel()
	defer context.AfterFunc(target.life, func() { time.AfterFunc(drainTime, cancel) })()
	e.relay(ctx, hub)
	return nil
}

func startExecution(ctx context.Context, docker *client.Client, target details, req nodeapi.ExecRequest) (*execution, error) {
	environ := execEnviron(target.orders, target.environ)
	e := &execution{docker: docker, container: target.id, user: target.stock.User, environ: environ, marker: inner.ExecVariable + "=" + rand.Text(), terminal: req.Terminal != nil}
	options := client.ExecCreateOptions{
		Cmd: req.Args, Env: append(environ, e.marker), TTY: e.terminal, DetachKeys: unlikelyDetachKeys,
		User: e.user, WorkingDir: target.stock.WorkDir, AttachStdin: true, AttachStdout: true, AttachStderr: true,
	}
	if size := req.Terminal; size != nil {
		options.Env = append(options.Env, "TERM=xterm-256color")
		options.Cmd = append([]string{"sh", "-c", sizeFirst, "sh", strconv.Itoa(int(size.Rows)), strconv.Itoa(int(size.Cols))}, req.Args...)
	}
	if target.isVM {
		options.Cmd, options.Env = kata.KeepSpace(options.Cmd, options.Env)
	}
	created, err := docker.ExecCreate(ctx, target.id, options)
	if err != nil {
		return nil, err
	}
	attached, err := docker.ExecAttach(ctx, created.ID, client.ExecAttachOptions{TTY: e.terminal})
	if err != nil {
		return nil, err
	}
	e.id, e.streams = created.ID, attached.HijackedResponse
	if e.terminal { // for an image with no stty
		e.resize(ctx, *req.Terminal)
	}
	return e, nil
}

// execEnviron does for an exec what the wrapper did for the sandbox's command,
// since no wrapper sees an exec under Kata. To Docker, a bare name means unset.
func execEnviron(o orders.Orders, inherited []string) []string {
	environ := o.Environ(nil)
	for _, entry := range inherited {
		name, _, _ := strings.Cut(entry, "=")
		if _, wanted := o.Env[name]; orders.Withheld(name) && !wanted {
			environ = append(environ, name)
		}
	}
	return environ
}

// relay joins the command to the hub, until the one exits or the other leaves.
func (e *execution) relay(ctx context.Context, hub io.ReadWriter) {
	ctx, left := context.WithCancel(ctx)
	defer left()
	context.AfterFunc(ctx, e.streams.Close)
	output := gob.NewEncoder(hub)
	go func() {
		e.feed(ctx, gob.NewDecoder(hub))
		left()
	}()
	go func() {
		heartbeat(ctx, output)
		left()
	}()

	stdout := nodeapi.WriterFunc(func(p []byte) error { return output.Encode(nodeapi.ExecOutput{Stdout: p}) })
	stderr := nodeapi.WriterFunc(func(p []byte) error { return output.Encode(nodeapi.ExecOutput{Stderr: p}) })
	// However the copy ends, the wait tells what became of the command. Docker
	// resets the connection if the command leaves input unread.
	if e.terminal {
		_, _ = io.Copy(stdout, e.streams.Reader)
	} else {
		_, _ = stdcopy.StdCopy(stdout, stderr, e.streams.Reader)
	}
	code, err := e.wait(ctx)
	last := nodeapi.ExecOutput{Exited: true, ExitCode: code}
	if err != nil {
		last = nodeapi.ExecOutput{Error: "the sandbox ended, or Docker stopped, before the command did: " + err.Error()}
	}
	_ = output.Encode(last)
}

// feed returns when the hub leaves. A command that takes no more input is no error.
func (e *execution) feed(ctx context.Context, input *gob.Decoder) {
	for {
		var event nodeapi.ExecInput
		switch {
		case input.Decode(&event) != nil:
			return
		case event.Resize != nil:
			e.resize(ctx, *event.Resize)
		case !event.CloseStdin:
			_, _ = e.streams.Conn.Write(event.Stdin)
		case !e.terminal: // on a terminal, Docker would close the output too
			_ = e.streams.CloseWrite()
		}
	}
}

// heartbeat returns when the hub leaves, which feed misses while it is stuck on unread input.
func heartbeat(ctx context.Context, output *gob.Encoder) {
	for pause(ctx, time.Second) == nil {
		if output.Encode(nodeapi.ExecOutput{}) != nil {
			return
		}
	}
}

// resize fails only if the command has ended, which the output tells.
func (e *execution) resize(ctx context.Context, size sandbox.Size) {
	_, _ = e.docker.ExecResize(ctx, e.id, client.ExecResizeOptions{Height: uint(size.Rows), Width: uint(size.Cols)})
}

// wait returns the exit code. Docker has no call that waits for an exec.
func (e *execution) wait(ctx context.Context) (int, error) {
	for delay := time.Millisecond; ; delay = min(2*delay, 250*time.Millisecond) {
		state, err := e.docker.ExecInspect(ctx, e.id, client.ExecInspectOptions{})
		if err != nil || !state.Running {
			return state.ExitCode, err
		}
		if err := pause(ctx, delay); err != nil {
			return 0, err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
