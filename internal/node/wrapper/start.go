package wrapper

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// startOrKill starts a container that the runtime has created. If that fails it kills the
// container, since Docker deletes only one that has ended, and its processes would stay for ever.
func startOrKill(runtime string, args []string) error {
	start := exec.Command(runtime, args...)
	start.Stdout, start.Stderr = os.Stdout, os.Stderr
	failure := start.Run()
	if failure == nil {
		return nil
	}
	asking := slices.Clone(args)
	asking[len(asking)-2] = "state"
	var state struct{ Pid int }
	if out, _ := exec.Command(runtime, asking...).Output(); json.Unmarshal(out, &state) == nil && state.Pid > 1 {
		killAndAwait(state.Pid)
	}
	return failure
}

// killAndAwait returns once the process's parent, the shim, has heard of its end.
func killAndAwait(pid int) {
	process, err := os.FindProcess(pid)
	if err != nil || process.Kill() != nil {
		return
	}
	for deadline := time.Now().Add(10 * time.Second); syscall.Kill(pid, 0) == nil && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
}

// killLikeRunc says that a sandbox has already ended in the words that containerd
// knows. With gVisor's own, Docker gives up on deleting it, and its shim stays for ever.
func killLikeRunc(runsc string, args []string) error {
	output, err := exec.Command(runsc, args...).CombinedOutput()
	if err != nil && bytes.Contains(output, []byte("sandbox is not running")) {
		return errors.New("container not running")
	}
	_, _ = os.Stderr.Write(output)
	return err
}

func startsContainer(args []string) bool { return len(args) >= 2 && args[len(args)-2] == "start" }
