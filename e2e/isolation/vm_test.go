//go:build e2e && vm

package isolation

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/node/kata"
	"github.com/sandhub/sandhub/internal/node/probe"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
)

// overrideKata lays settings over sandhub's, for the rest of a test.
func overrideKata(t *testing.T, settings string) {
	file := filepath.Join(filepath.Dir(kata.DropInPath(kata.Config)), "99-test.toml")
	if err := os.WriteFile(file, []byte(settings), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.Remove(file) })
}

// stockSettings are Kata's own, but for the time to boot, which a VM here could not do without.
const stockSettings = `
[hypervisor.qemu]
overhead_memory = 32
seccomp_sandbox = ""
log_level = "info"
[agent.kata]
log_level = "info"
[runtime]
disable_guest_seccomp = true
log_level = "info"`

func (h *testHub) qemu(id string) string { return h.Inspect(id, "{{.State.Pid}}") }

func TestVMGuardsComeFromTheDropIn(t *testing.T) {
	useAgentProgram(t)
	guards := func(t *testing.T) map[string]bool {
		h, spec := newHub(t), probeSpec("kata")
		id := h.Run(spec)
		survey := must(h.Survey(t.Context(), id))
		available := number(t, h.ask(id, probe.Memory).Text)
		t.Logf("of %d MiB, %d are available; the node finds %q", spec.Limits.MemoryBytes>>20, available>>20, survey.VM.Shortcomings)
		return map[string]bool{
			"vsock is refused":          h.ask(id, probe.Vsock).Error != "",
			"QEMU has a filter":         strings.Contains(nodetest.Host(t, "cat", "/proc/"+h.qemu(id)+"/status"), "Seccomp:\t2"),
			"the memory is all there":   int64(available) >= spec.Limits.MemoryBytes,
			"the journal has no secret": !strings.Contains(nodetest.Host(t, "journalctl", "--all", "--since=-20min"), spec.Env["SANDHUB_SECRET"]),
			"the node finds no fault":   len(survey.VM.Shortcomings) == 0,
		}
	}
	for _, stock := range []bool{false, true} {
		t.Run(fmt.Sprint("stock=", stock), func(t *testing.T) {
			if stock {
				overrideKata(t, stockSettings)
			}
			for guard, holds := range guards(t) {
				if holds == stock {
					t.Errorf("%s: %v", guard, holds)
				}
			}
		})
	}
}

func TestVMCannotFillAReadOnlyRootEvenAsItsKernel(t *testing.T) {
	h := newHub(t)
	for disk, writable := range map[int64]bool{0: false, 40 * mebibyte: true} {
		spec := nodetest.Spec("kata")
		spec.Limits.DiskBytes = disk
		id := h.Run(spec)
		// What virtiofsd serves, and would write to on a guest's word.
		shared := fmt.Sprintf("/proc/%s/root/run/kata-containers/shared/sandboxes/%s/ro/passthrough/%[2]s/rootfs", h.qemu(id), h.Container(id))
		nodetest.Host(t, "test", "-f", shared+"/bin/busybox")
		if err := os.WriteFile(shared+"/planted", make([]byte, 2*mebibyte), 0o600); (err == nil) != writable {
			t.Errorf("with a disk of %d: %v", disk, err)
		}
		container := h.Container(id)
		h.Remove(id)
		if mounts := nodetest.Host(t, "cat", "/proc/mounts"); strings.Contains(mounts, container) {
			t.Errorf("left mounted:\n%s", mounts)
		}
	}
}

func TestVMIsCappedOnTheNodeThoughItsGuestLiftsTheLimit(t *testing.T) {
	const limit, bound = 200, 550 // thousandths of a core; the cap is 450
	h := newHub(t)
	spec := nodetest.Spec("kata", "sh", "-c", "while :; do :; done")
	spec.Limits.MilliCPU = limit
	id := h.Run(spec)
	h.Sh(id, "true")
	nodetest.Host(t, "docker", "update", "--cpu-period=100000", "--cpu-quota=100000", h.Container(id)) // as a guest's kernel could by itself
	nodetest.Host(t, "systemctl", "daemon-reload")
	file := cgroupFile(t, h.qemu(id), "cpu", "cpu.stat", "cpu.stat")
	milliCPU := func() int {
		began, before := time.Now(), counter(t, nodetest.Host(t, "cat", file), "usage_usec")
		time.Sleep(5 * time.Second)
		return (counter(t, nodetest.Host(t, "cat", file), "usage_usec") - before) / int(time.Since(began).Milliseconds())
	}
	if used := milliCPU(); used > bound {
		t.Errorf("it used %dm", used)
	}
	nodetest.Host(t, "systemctl", "set-property", "--runtime", filepath.Base(filepath.Dir(file)), "CPUQuota=")
	nodetest.Eventually(t, "the uncapped VM to pass the bound", func() bool { return milliCPU() > bound })
	contains(t, fmt.Sprint(must(h.Survey(t.Context(), id)).VM.Shortcomings), "does not cap")
}

func TestVMWithoutItsInterfaceFailsToStart(t *testing.T) {
	overrideKata(t, "[runtime]\ninternetworking_model = \"none\"")
	h, spec := newHub(t), nodetest.Spec("kata")
	h.Launch(spec)
	if failure := h.Await(spec.ID, sandbox.Ended).Failure; failure.Cause != sandbox.StartFailed || !strings.Contains(failure.Detail, "did not attach") {
		t.Errorf("got %#v", failure)
	}
}

func TestVMsThatBootAtOnceAllStart(t *testing.T) {
	h := newHub(t)
	var ids []string
	for range 4 {
		spec := nodetest.Spec("kata")
		h.Launch(spec)
		ids = append(ids, spec.ID)
	}
	for _, id := range ids {
		h.Await(id, sandbox.Running)
		h.Want(id, "echo up", "up")
	}
}

// The figures that this logs are those of the manual's sizing table.
func TestVMHasItsMemoryAndCostsNoMoreThanIsReserved(t *testing.T) {
	for _, memory := range []int64{256 * mebibyte, 2048 * mebibyte, 5120 * mebibyte} {
		h, spec := newHub(t), nodetest.Spec("kata")
		spec.Limits.MemoryBytes = memory
		id := h.Run(spec)
		available := int64(counter(t, h.Sh(id, "tr -s ': ' ' ' </proc/meminfo"), "MemAvailable")) << 10
		stat := nodetest.Host(t, "cat", cgroupFile(t, h.qemu(id), "memory", "memory.stat", "memory.stat"))
		touched, beside := int64(counter(t, stat, "shmem")), int64(counter(t, stat, "anon")+counter(t, stat, "kernel"))
		size := int64(number(t, nodetest.Host(t, "sh", "-c", `grep -aoP 'mem-path=/dev/shm,size=\K\d+(?=M)' /proc/$0/cmdline`, h.qemu(id)))) << 20
		// The page tables of the node and of KVM take 16 bytes for each page that the guest has yet to touch.
		most, reserved := size+beside+(size-touched)/256, must(h.Nodes(t.Context(), nil))[0].MemoryReserved
		t.Logf("memory %d MiB: the VM has %d, of which %d are available. Idle it costs %d, of which %d outside the guest; full, %d. %d are reserved: %.2f",
			memory>>20, size>>20, available>>20, (touched+beside)>>20, beside>>20, most>>20, reserved>>20, float64(most)/float64(reserved))
		if available < memory || most > reserved {
			t.Error("the guest has too little, or the VM takes too much")
		}
		h.Remove(id)
	}
}

// Debian 13's runsc creates a sandbox, and then fails to start it.
func TestAFailedStartLeavesNoProcess(t *testing.T) {
	const daemonFile = "/etc/docker/daemon.json"
	original := nodetest.Host(t, "cat", daemonFile)
	configure := func(content string) {
		if err := os.WriteFile(daemonFile, []byte(content+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		nodetest.Host(t, "systemctl", "reload", "docker")
	}
	configure(strings.Replace(original, `"runtimes": {`, `"runtimes": {"failing": {"path": "/usr/local/bin/sandhub", "runtimeArgs": ["wrapper", "/usr/bin/runsc"]},`, 1))
	defer configure(original)
	nodetest.Eventually(t, "Docker to know the runtime", func() bool { return strings.Contains(nodetest.Host(t, "docker", "info"), "failing") })
	failToStart(t, "failing", "true", "root network namespace")
}
