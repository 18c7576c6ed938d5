//go:build e2e

package isolation

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/node/orders"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
)

func ordersEntry(command ...string) string {
	o := orders.Orders{MilliCPU: 700, MemoryBytes: 160 * mebibyte, Command: command}
	return orders.Variable + "=" + o.Encode()
}

// checkWrapper runs the script, which must print want, with and without what the wrapper demands.
func checkWrapper(t *testing.T, script, want string, command func(env string) *exec.Cmd) {
	check := func(env string, succeeds bool, want string) {
		t.Helper()
		output, err := command(env).CombinedOutput()
		if (err == nil) != succeeds || !strings.Contains(string(output), want) {
			t.Errorf("got %v and %q, want %q", err, output, want)
		}
	}
	check(ordersEntry("/bin/sh", "-c", script), true, want)
	check("OTHER=1", false, "SANDHUB_ORDERS is not set")
	for _, damage := range []string{"delete table inet sandhub", "flush table bridge sandhub"} {
		agent.Stop() // or it would repair the damage
		nodetest.Host(t, "nft", damage)
		check(ordersEntry("/bin/sh", "-c", script), false, "firewall is not loaded")
		agent.Resume(t)
	}
}

func TestWrapperAsRuntime(t *testing.T) {
	needWrapper(t)
	nodetest.EachRuntime(t, func(t *testing.T, class string) {
		checkWrapper(t, "echo as ordered", "as ordered", func(env string) *exec.Cmd {
			return exec.Command("docker", "run", "--rm", "--network", "none", "--runtime", "sandhub-"+class, "--env", env, "testbed/busybox:1", "true")
		})
	})
}

func TestWrapperAsShim(t *testing.T) {
	needWrapper(t)
	runcShim, err := exec.LookPath("containerd-shim-runc-v2")
	if err != nil {
		t.Fatal(err)
	}
	shim := filepath.Join(t.TempDir(), "containerd-shim-sandhub-runc-v2")
	for link, target := range map[string]string{shim: filepath.Join(nodetest.Testbed, "bin", "sandhub"), shim + ".real": runcShim} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	const readQuota = `cd /sys/fs/cgroup; cat cpu.max cpu/cpu.cfs_quota_us 2>/dev/null; :`
	checkWrapper(t, readQuota, "70000", func(env string) *exec.Cmd {
		return exec.Command("ctr", "--address", filepath.Join(nodetest.Testbed, "exec", "containerd", "containerd.sock"),
			"run", "--rm", "--runtime", shim, "--env", env, "--env", "PATH=/bin",
			"--mount", "type=cgroup,src=cgroup,dst=/sys/fs/cgroup,options=ro",
			"--rootfs", filepath.Join(nodetest.Testbed, "image"), nodetest.NewID(), "/bin/true")
	})
}

// failToStart expects an error, and then no process with the container's id in its arguments or its cgroup.
func failToStart(t *testing.T, runtime, command, want string) {
	container := nodetest.Host(t, "docker", "create", "--network=none", "--runtime", runtime, "--env", ordersEntry(command), "testbed/busybox:1", "true")
	output, _ := exec.Command("docker", "start", container).CombinedOutput()
	contains(t, string(output), want)
	nodetest.Host(t, "docker", "rm", container)
	nodetest.Eventually(t, "its processes to go", func() bool {
		return !strings.Contains(nodetest.Host(t, "ps", "-eww", "-o", "cgroup:200,args"), container)
	})
}

func TestAMissingCommandLeavesNoProcess(t *testing.T) {
	needWrapper(t)
	nodetest.EachRuntime(t, func(t *testing.T, class string) {
		failToStart(t, "sandhub-"+class, "no-such-command", "no-such-command")
	})
}

func TestACommandDoesNotRunWithoutItsThrottle(t *testing.T) {
	needWrapper(t)
	o := orders.Orders{MilliCPU: 700, MemoryBytes: 160 * mebibyte, Command: []string{"echo", "it ran"}, DiskBandwidth: testBandwidth}
	run := func(options ...string) string {
		args := append([]string{"run", "--rm", "--network=none", "--runtime=sandhub-runc", "--env", orders.Variable + "=" + o.Encode()}, options...)
		output, _ := exec.Command("docker", append(args, "testbed/busybox:1", "true")...).CombinedOutput()
		return string(output)
	}
	contains(t, run(), "it ran")
	output := run("--volume", "/dev/null:/etc/hostname") // as if Docker's data were on no disk
	if contains(t, output, "disk_bandwidth cannot be enforced"); strings.Contains(output, "it ran") {
		t.Error("the command ran")
	}
}
