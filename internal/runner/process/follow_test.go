package process

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
)

func TestSandboxNeedsNoHub(t *testing.T) {
	dir := t.TempDir()
	t.Cleanup(func() { must(t, open(t, dir).Stop(context.Background(), "box")) })
	hub := exec.Command(os.Args[0], "hub", dir,
		"until [ -e cue ]; do sleep 0.01; done; dd if=/dev/zero bs=65536 count=128; echo last words; exit 3")
	_, err := hub.StdinPipe()
	must(t, err)
	stdout, err := hub.StdoutPipe()
	must(t, err)
	must(t, hub.Start())
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "<nil>\n" {
		t.Fatalf("the hub said %q", line)
	}
	must(t, hub.Process.Kill())
	_ = hub.Wait()

	f := folder(filepath.Join(dir, "box"))
	must(t, os.WriteFile(filepath.Join(f.path(homeDir), "cue"), nil, 0o600))
	flushed, err := awaitRelease(t.Context(), f.path(relayFIFO))
	must(t, err)
	<-flushed

	info, err := os.Stat(f.path(outputFile))
	must(t, err)
	if info.Size() > 2<<20 {
		t.Errorf("8 MiB of output left %d bytes on disk", info.Size())
	}
	if got := awaitEnd(t, open(t, dir), "box"); got.ExitCode != 3 || !strings.HasSuffix(got.Output, "last words\n") {
		t.Errorf("got %q, want code 3 and the last words", got)
	}
}

func TestRecycledPidIsLeftAlone(t *testing.T) {
	stranger := shell("exec sleep 600")
	must(t, stranger.Start())
	defer func() {
		_ = stranger.Process.Kill()
		_ = stranger.Wait()
	}()
	pid := strconv.Itoa(stranger.Process.Pid)

	dir := t.TempDir()
	f := folder(filepath.Join(dir, "box"))
	must(t, f.create(record{Mark: markVariable + "=before a reboot"}))
	must(t, syscall.Mkfifo(f.path(supervisorFIFO), 0o600))
	must(t, os.WriteFile(f.path(pidFile), []byte(pid), 0o600))

	r := open(t, dir)
	if got := awaitEnd(t, r, "box"); got.Cause != sandbox.Lost {
		t.Errorf("got %#v, want it lost", got)
	}
	must(t, r.Stop(t.Context(), "box"))
	if !alive(t, pid) {
		t.Error("the pid's new owner was killed")
	}
}

func TestHalfMadeSandboxIsLost(t *testing.T) {
	dir := t.TempDir()
	f := folder(filepath.Join(dir, "box"))
	must(t, os.Mkdir(string(f), 0o700))
	must(t, os.WriteFile(f.path(recordFile), []byte(`{"env":`), 0o600))

	r := open(t, dir)
	if got := awaitEnd(t, r, "box"); got.Cause != sandbox.Lost {
		t.Errorf("got %#v, want it lost", got)
	}
	must(t, r.Stop(t.Context(), "box"))
}
