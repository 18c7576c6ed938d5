package hubserver_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/inner/agent"
	"github.com/sandhub/sandhub/internal/runner/memory"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// folders gives each sandbox of the in-memory runner a real folder, and runs real commands
// there, never as root. Its kernels listen, and hang up. It has no inner agent, as in the first release, until withInner.
type folders struct {
	*memory.Runner
	root string
	away atomic.Bool // the node's agent is

	hasInner bool
	tokens   sync.Map // of the agents that have been started
}

const nobody = 65534

var errAway = errors.New("the agent does not answer")

func newFolders(t *testing.T) *folders {
	root, err := os.MkdirTemp("", "folders")
	must(t, err)
	must(t, errors.Join(os.Chmod(root, 0o755), os.Mkdir(root+"/bin", 0o755)))
	r := &folders{Runner: memory.New(nil), root: root}
	t.Cleanup(func() {
		r.Close()
		_ = exec.Command("chmod", "-R", "u+rwX", root).Run()
		must(t, os.RemoveAll(root))
	})
	return r
}

// replaceTar puts a script in front of the real tar, which it may call as $real.
func (r *folders) replaceTar(t *testing.T, script string) {
	found, err := exec.LookPath("tar")
	must(t, err)
	must(t, os.WriteFile(r.root+"/bin/tar", []byte("#!/bin/sh\nreal="+found+"\n"+script), 0o755))
}

func (r *folders) Dial(ctx context.Context, id string, port int) (net.Conn, error) {
	if _, err := r.Stats(ctx, id); err != nil {
		return nil, err
	} else if port == inner.Port {
		return r.dialInner(id)
	}
	ours, theirs := net.Pipe()
	return ours, theirs.Close()
}

// withInner gives sandboxes an agent in this process, and takes their tar away.
func (r *folders) withInner(t *testing.T) {
	r.hasInner = true
	r.replaceTar(t, "exit 127")
}

func (r *folders) dialInner(id string) (net.Conn, error) {
	token, started := r.tokens.Load(id)
	if !started || r.away.Load() {
		return nil, syscall.ECONNREFUSED
	}
	ours, theirs := net.Pipe()
	go (&agent.Agent{Token: token.(string), WorkDir: r.folder(id)}).Serve(oneListener{&oneConn{Conn: theirs, closed: make(chan struct{})}})
	return ours, nil
}

func (r *folders) folder(id string) string {
	dir := filepath.Join(r.root, id)
	if _ = os.Mkdir(dir, 0o755); os.Getuid() == 0 {
		_ = os.Chown(dir, nobody, nobody)
	}
	return dir
}

func (r *folders) Output(ctx context.Context, id string) ([]byte, error) {
	if r.away.Load() {
		return nil, errAway
	}
	return r.Runner.Output(ctx, id)
}

func (r *folders) Exec(ctx context.Context, id string, c sandbox.Command) (int, error) {
	if r.away.Load() {
		return 0, errAway
	} else if _, err := r.Stats(ctx, id); err != nil {
		return 0, err
	}
	if c.Args[0] == inner.Program && !r.hasInner {
		return 127, nil
	} else if c.Args[0] == inner.Program {
		token, _ := io.ReadAll(c.Stdin)
		r.tokens.Store(id, strings.TrimSpace(string(token)))
		_, err := io.WriteString(c.Stdout, inner.Greeting)
		return 0, err
	}
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", `exec "$@"`, "sh"}, c.Args...)...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = r.folder(id), c.Stdin, c.Stdout, c.Stderr
	cmd.Env = []string{"PATH=" + r.root + "/bin:" + os.Getenv("PATH"), "LC_ALL=C"}
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

// sh runs a script in the one sandbox that there is.
func (r *folders) sh(t *testing.T, script string) {
	t.Helper()
	specs := r.Specs()
	if len(specs) != 1 {
		t.Fatalf("there are %d sandboxes", len(specs))
	}
	if code, err := r.Exec(t.Context(), specs[0].ID, sandbox.Command{Args: []string{"sh", "-ec", script}, Stderr: t.Output()}); code != 0 || err != nil {
		t.Fatalf("%s: got %d, %v", script, code, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
