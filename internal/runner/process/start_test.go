package process

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
)

func TestEnvironmentIsScrubbed(t *testing.T) {
	t.Setenv("SANDHUB_API_TOKEN", "hush")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hush")
	t.Setenv("TZ", "Europe/Oslo")
	r := open(t, t.TempDir())
	f := start(t, r, script("box", "env"))

	env := awaitEnd(t, r, "box").Output
	if strings.Contains(env, "hush") {
		t.Error("a secret reached the sandbox")
	}
	for _, want := range []string{"TZ=Europe/Oslo\n", "HOME=" + f.path(homeDir), "TMPDIR=" + f.path(tempDir)} {
		if !strings.Contains(env, want) {
			t.Errorf("the environment lacks %q", want)
		}
	}
}

func TestRelativeCommandStartsAtTheHubsFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("app", []byte("#!/bin/sh\necho found; kill -TERM 0"), 0o700))
	r := open(t, "relative data")
	start(t, r, sandbox.Spec{ID: "box", Command: []string{"./app"}})
	if got := awaitEnd(t, r, "box"); got.Output != "found\n" || got.ExitCode != 128+15 {
		t.Errorf("got %#v, want its output and the code of SIGTERM", got)
	}
}

func TestHopelessStartsLeaveNothing(t *testing.T) {
	dir := t.TempDir()
	r := open(t, dir)
	for want, spec := range map[string]sandbox.Spec{
		"app.command":       {ID: "box", Port: 80},
		"lower-case":        {ID: "../box"},
		"permission denied": {ID: "box", Command: []string{"./runner.go"}},
		"NUL":               script("box", "\x00"),
		"too long":          script("box", strings.Repeat(" ", 8<<20)),
	} {
		failure, ok := errors.AsType[*sandbox.Failure](r.Start(t.Context(), spec))
		if !ok || failure.Cause != sandbox.StartFailed || !strings.Contains(failure.Detail, want) {
			t.Errorf("got %#v, want a failed start that says %q", failure, want)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestPortsAreNotPromisedTwice(t *testing.T) {
	// With this many, the kernel is sure to offer a port again.
	r := open(t, t.TempDir())
	for range 1000 {
		port, err := r.freePort()
		must(t, err)
		id := fmt.Sprint(port)
		if r.boxes[id] != nil {
			t.Fatalf("port %d was given twice", port)
		}
		r.boxes[id] = &box{record: record{Port: port}}
	}
}

func BenchmarkStart(b *testing.B) {
	r := open(b, b.TempDir())
	for i := 0; b.Loop(); i++ {
		spec := sandbox.Spec{ID: fmt.Sprint(i), Port: 80, Command: idleCommand}
		must(b, r.Start(b.Context(), spec))
		b.StopTimer()
		must(b, r.Stop(b.Context(), spec.ID))
		b.StartTimer()
	}
}

// A launch that fails at the relay stops where a hub that is killed there would.
func TestACommandNeverRunsWithoutItsRelay(t *testing.T) {
	b, command, err := open(t, t.TempDir()).plan(script("box", "echo hi"))
	must(t, err)
	must(t, b.folder.create(b.record))
	must(t, os.Mkdir(b.folder.path(relayFIFO), 0o700))
	if err := b.launch(command); err == nil || b.supervisorPID != 0 {
		t.Errorf("got %v, and the command's supervisor %d", err, b.supervisorPID)
	}
}
