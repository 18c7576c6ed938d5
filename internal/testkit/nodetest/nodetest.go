//go:build e2e

// Package nodetest drives a runner and a node agent in the test's own process,
// against the Docker and Nomad of e2e/testbed.
package nodetest

import (
	"cmp"
	"crypto/rand"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/sandbox"
)

var (
	// Testbed is the testbed's folder.
	Testbed = os.Getenv("TESTBED_DIR")

	// Runtimes are the classes to test. The server of e2e/vm has others than the testbed.
	Runtimes = strings.Split(cmp.Or(os.Getenv("TESTBED_RUNTIMES"), "gvisor,runc"), ",")

	// User is that of every Spec.
	User = os.Getenv("TESTBED_USER")

	// Slowness multiplies every timeout, for that server.
	Slowness, _ = strconv.Atoi(cmp.Or(os.Getenv("TESTBED_SLOWNESS"), "1"))

	// Patience turns a hang into a failure. It says nothing about speed.
	Patience = time.Duration(Slowness) * time.Minute

	// The runner and the agent get Nomad's least policies; only Host gets this.
	managementToken = os.Getenv("NOMAD_TOKEN")
)

// WebApp is a command that answers "hello".
var WebApp = []string{"serve", ":{port}", "/www"}

// NewID returns an id for a hub or a sandbox.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

// Spec describes a new, small sandbox of the testbed's image.
func Spec(class string, command ...string) sandbox.Spec {
	return sandbox.Spec{
		ID: NewID(), Image: "testbed/busybox:1", RuntimeClass: class, User: User, Command: command,
		Limits: sandbox.Limits{MilliCPU: 700, MilliCPUReserve: 20, MemoryBytes: 160 << 20, Pids: 300},
	}
}

// EachRuntime runs a subtest for each of the Runtimes.
func EachRuntime(t *testing.T, test func(t *testing.T, class string)) {
	for _, class := range Runtimes {
		t.Run(class, func(t *testing.T) { test(t, class) })
	}
}

// Host runs a command in the testbed, outside any sandbox, and returns its output.
func Host(t *testing.T, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(cmd.Environ(), "NOMAD_TOKEN="+managementToken)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v: %s", command, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Eventually waits until done returns true.
func Eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(Patience / 3000) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
