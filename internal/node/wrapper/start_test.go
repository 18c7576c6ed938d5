package wrapper

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestAContainerThatFailsToStartIsKilled(t *testing.T) {
	for status, want := range map[int]syscall.Signal{0: syscall.SIGTERM, 1: syscall.SIGKILL} {
		container := exec.Command("sleep", "600")
		if err := container.Start(); err != nil {
			t.Fatal(err)
		}
		reaped := make(chan error)
		go func() { reaped <- container.Wait() }()
		runsc := filepath.Join(t.TempDir(), "runsc")
		script := fmt.Sprintf("#!/bin/sh\necho \"$*\" >>\"$0.log\"\ncase $* in *' state id') echo '{\"pid\": %d}' ;; *) exit %d ;; esac", container.Process.Pid, status)
		if err := os.WriteFile(runsc, []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}

		err := WrapRuntime(runsc, []string{"--root", "r", "start", "id"})
		_ = container.Process.Signal(syscall.SIGTERM)
		<-reaped
		if got := container.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != want || (err != nil) != (status != 0) {
			t.Errorf("after a start with status %d: it ended by %v, and the wrapper with %v", status, got, err)
		}
		if log, _ := os.ReadFile(runsc + ".log"); !strings.HasPrefix(string(log), "--overlay2=none --root r start id\n") {
			t.Errorf("gVisor was called as %q", log)
		}
	}
}

func TestKillingAnEndedSandboxFailsInRuncsWords(t *testing.T) {
	for script, want := range map[string]string{
		"echo sandbox is not running >&2; exit 128": "container not running", "echo other >&2; exit 128": "exit status 128", "true": "<nil>",
	} {
		runsc := filepath.Join(t.TempDir(), "runsc")
		if err := os.WriteFile(runsc, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(WrapRuntime(runsc, []string{"--root", "r", "kill", "--all", "id", "9"})); got != want {
			t.Errorf("%s: got %s, want %s", script, got, want)
		}
	}
}
