//go:build e2e

// Package rig runs the built programs inside e2e/testbed, for the end-to-end
// tests and the benchmarks.
package rig

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// Image is the testbed's image.
const Image = "testbed/busybox:1"

// Path returns the absolute path of a file in the repository.
func Path(relative string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "..", "..", "..", relative)
}

// Testbed returns the testbed's folder. It fails outside the testbed's network
// namespace, so that no test changes the firewall of a real machine.
func Testbed(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("TESTBED_DIR")
	own, errOwn := os.Stat("/proc/self/ns/net")
	want, errWant := os.Stat("/run/netns/" + filepath.Base(dir))
	if errOwn != nil || errWant != nil || !os.SameFile(own, want) {
		t.Fatal("this needs the testbed: use make e2e, or e2e/testbed run")
	}
	return dir
}

// Run runs a program to its end, and returns its output without outer spaces.
func Run(t testing.TB, name string, args ...string) string {
	t.Helper()
	cmd := exec.Command(name, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Patience turns a hang into a failure. It says nothing about speed.
var Patience = time.Minute

// Eventually waits until check returns nil.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %v", err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

var portsGiven atomic.Int32

// FreeAddress returns a loopback address on which nothing listens. Its port is below those that
// the kernel gives out, so that neither a later call nor a connection can take it meanwhile.
func FreeAddress(t testing.TB) string {
	t.Helper()
	const first = 11000
	var err error
	for range 100 {
		var listener net.Listener
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", first+portsGiven.Add(1))); err == nil {
			_ = listener.Close()
			return listener.Addr().String()
		}
	}
	t.Fatal(err)
	return ""
}

// Port returns the port of an address.
func Port(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

// WriteFile writes a file in a new temporary folder, and returns its path.
func WriteFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// A Process runs until it is stopped or its test ends. If the test fails, its
// output is shown.
type Process struct {
	t     testing.TB
	env   []string
	args  []string
	log   *os.File
	cmd   *exec.Cmd
	files []*os.File // from descriptor 3 on
}

// Start starts a program, with env added to this process's environment.
func Start(t testing.TB, env []string, args ...string) *Process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	p := &Process{t: t, env: env, args: args, log: log}
	p.Resume()
	t.Cleanup(func() {
		p.Stop(syscall.SIGTERM)
		if t.Failed() {
			t.Logf("%s:\n%s", args, p.Output())
		}
		_ = log.Close()
	})
	return p
}

// Resume starts the program again after Stop.
func (p *Process) Resume() {
	p.t.Helper()
	p.cmd = exec.Command(p.args[0], p.args[1:]...)
	p.cmd.Env = append(os.Environ(), p.env...)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.ExtraFiles = p.log, p.log, p.files
	if err := p.cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
}

// Stop sends a signal, and waits for the program to end.
func (p *Process) Stop(signal syscall.Signal) {
	if p.cmd.ProcessState == nil {
		_ = p.cmd.Process.Signal(signal)
		_ = p.cmd.Wait()
	}
}

// Output returns all that the program has written.
func (p *Process) Output() string {
	out, _ := os.ReadFile(p.log.Name())
	return string(out)
}

// AwaitOutput waits until the program has written text.
func (p *Process) AwaitOutput(text string) {
	p.t.Helper()
	Eventually(p.t, func() error {
		if !strings.Contains(p.Output(), text) {
			return fmt.Errorf("%s has not written %q", p.args, text)
		}
		return nil
	})
}

// ResidentMiB returns the program's VmRSS.
func (p *Process) ResidentMiB() float64 { return p.MemoryMiB("VmRSS:") }

// PeakMiB returns the most that it has been.
func (p *Process) PeakMiB() float64 { return p.MemoryMiB("VmHWM:") }

// MemoryMiB returns a field of the program's status in /proc.
func (p *Process) MemoryMiB(field string) float64 {
	return MemoryMiB(strconv.Itoa(p.cmd.Process.Pid), field)
}

// MemoryMiB returns a field of a process's status in /proc.
func MemoryMiB(pid, field string) float64 {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, rest, _ := strings.Cut(string(status), field)
	kib, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	return kib / 1024
}

// Count returns how often the program has written text.
func (p *Process) Count(text string) int { return strings.Count(p.Output(), text) }

// Children returns the ids of the program's children that have a name.
func (p *Process) Children(name string) (pids []int) {
	out, _ := exec.Command("pgrep", "--parent", strconv.Itoa(p.cmd.Process.Pid), "--exact", name).Output()
	for field := range strings.FieldsSeq(string(out)) {
		pid, _ := strconv.Atoi(field)
		pids = append(pids, pid)
	}
	return pids
}
