package hubserver_test

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sandhub/sandhub/internal/runner/memory"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// folders gives each sandbox of the in-memory runner a real folder, and runs real commands
// there, never as root. Its kernels listen, and hang up.
type folders struct {
	*memory.Runner
	root string
	away atomic.Bool // the node's agent is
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

func (r *folders) Dial(ctx context.Context, id string, _ int) (net.Conn, error) {
	if _, err := r.Stats(ctx, id); err != nil {
		return nil, err
	}
	ours, theirs := net.Pipe()
	return ours, theirs.Close()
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
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", `exec "$@"`, "sh"}, c.Args...)...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = filepath.Join(r.root, id), c.Stdin, c.Stdout, c.Stderr
	cmd.Env = []string{"PATH=" + r.root + "/bin:" + os.Getenv("PATH"), "LC_ALL=C"}
	_ = os.Mkdir(cmd.Dir, 0o755)
	if os.Getuid() == 0 {
		_ = os.Chown(cmd.Dir, nobody, nobody)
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
