//go:build e2e && vm && linux

package nomad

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

func (h *testHub) qemu(id string) string { return h.inspect(id, "{{.State.Pid}}") }

func TestVMGuardsComeFromTheDropIn(t *testing.T) {
	newWorld(t)
	guards := func(t *testing.T) map[string]bool {
		h, spec := newHub(t), probeSpec("kata")
		id := h.run(spec)
		survey := must(h.Survey(t.Context(), id))
		available := number(t, h.ask(id, probe.Memory).Text)
		t.Logf("of %d MiB, %d are available; the node finds %q", spec.Limits.MemoryBytes>>20, available>>20, survey.VM.Shortcomings)
		return map[string]bool{
			"vsock is refused":          h.ask(id, probe.Vsock).Error != "",
			"QEMU has a filter":         strings.Contains(host(t, "cat", "/proc/"+h.qemu(id)+"/status"), "Seccomp:\t2"),
			"the memory is all there":   int64(available) >= spec.Limits.MemoryBytes,
			"the journal has no secret": !strings.Contains(host(t, "journalctl", "--all", "--since=-20min"), spec.Env["SANDHUB_SECRET"]),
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
		spec := baseSpec("kata")
		spec.Limits.DiskBytes = disk
		id := h.run(spec)
		// What virtiofsd serves, and would write to on a guest's word.
		shared := fmt.Sprintf("/proc/%s/root/run/kata-containers/shared/sandboxes/%s/ro/passthrough/%[2]s/rootfs", h.qemu(id), h.container(id))
		host(t, "test", "-f", shared+"/bin/busybox")
		if err := os.WriteFile(shared+"/planted", make([]byte, 2*mebibyte), 0o600); (err == nil) != writable {
			t.Errorf("with a disk of %d: %v", disk, err)
		}
		container := h.container(id)
		h.stop(id)
		if mounts := host(t, "cat", "/proc/mounts"); strings.Contains(mounts, container) {
			t.Errorf("left mounted:\n%s", mounts)
		}
	}
}

func TestVMIsCappedOnTheNodeThoughItsGuestLiftsTheLimit(t *testing.T) {
	const limit, bound = 200, 550 // thousandths of a core; the cap is 450
	h := newHub(t)
	spec := baseSpec("kata", "sh", "-c", "while :; do :; done")
	spec.Limits.MilliCPU = limit
	id := h.run(spec)
	h.sh(id, "true")
	host(t, "docker", "update", "--cpu-period=100000", "--cpu-quota=100000", h.container(id)) // as a guest's kernel could by itself
	host(t, "systemctl", "daemon-reload")
	file := cgroupFile(t, h.qemu(id), "cpu", "cpu.stat", "cpu.stat")
	milliCPU := func() int {
		began, before := time.Now(), counter(t, host(t, "cat", file), "usage_usec")
		time.Sleep(5 * time.Second)
		return (counter(t, host(t, "cat", file), "usage_usec") - before) / int(time.Since(began).Milliseconds())
	}
	if used := milliCPU(); used > bound {
		t.Errorf("it used %dm", used)
	}
	host(t, "systemctl", "set-property", "--runtime", filepath.Base(filepath.Dir(file)), "CPUQuota=")
	eventually(t, "the uncapped VM to pass the bound", func() bool { return milliCPU() > bound })
	contains(t, fmt.Sprint(must(h.Survey(t.Context(), id)).VM.Shortcomings), "does not cap")
}

func TestVMWithoutItsInterfaceFailsToStart(t *testing.T) {
	overrideKata(t, "[runtime]\ninternetworking_model = \"none\"")
	h, spec := newHub(t), baseSpec("kata")
	h.start(spec)
	if failure := h.await(spec.ID, sandbox.Ended).Failure; failure.Cause != sandbox.StartFailed || !strings.Contains(failure.Detail, "did not attach") {
		t.Errorf("got %#v", failure)
	}
}

func TestVMsThatBootAtOnceAllStart(t *testing.T) {
	h := newHub(t)
	var ids []string
	for range 4 {
		spec := baseSpec("kata")
		h.start(spec)
		ids = append(ids, spec.ID)
	}
	for _, id := range ids {
		h.await(id, sandbox.Running)
		h.want(id, "echo up", "up")
	}
}

// The figures that this logs are those of the manual's sizing table.
func TestVMHasItsMemoryAndCostsNoMoreThanIsReserved(t *testing.T) {
	for _, memory := range []int64{256 * mebibyte, 2048 * mebibyte, 5120 * mebibyte} {
		h, spec := newHub(t), baseSpec("kata")
		spec.Limits.MemoryBytes = memory
		id := h.run(spec)
		available := int64(counter(t, h.sh(id, "tr -s ': ' ' ' </proc/meminfo"), "MemAvailable")) << 10
		stat := host(t, "cat", cgroupFile(t, h.qemu(id), "memory", "memory.stat", "memory.stat"))
		touched, beside := int64(counter(t, stat, "shmem")), int64(counter(t, stat, "anon")+counter(t, stat, "kernel"))
		size := int64(number(t, host(t, "sh", "-c", `grep -aoP 'mem-path=/dev/shm,size=\K\d+(?=M)' /proc/$0/cmdline`, h.qemu(id)))) << 20
		// The page tables of the node and of KVM take 16 bytes for each page that the guest has yet to touch.
		most, reserved := size+beside+(size-touched)/256, must(h.demandOf(spec)).memoryMB<<20
		t.Logf("memory %d MiB: the VM has %d, of which %d are available. Idle it costs %d, of which %d outside the guest; full, %d. %d are reserved: %.2f",
			memory>>20, size>>20, available>>20, (touched+beside)>>20, beside>>20, most>>20, reserved>>20, float64(most)/float64(reserved))
		if available < memory || most > reserved {
			t.Error("the guest has too little, or the VM takes too much")
		}
		h.stop(id)
	}
}

// Debian 13's runsc creates a sandbox, and then fails to start it.
func TestAFailedStartLeavesNoProcess(t *testing.T) {
	const daemonFile = "/etc/docker/daemon.json"
	original := host(t, "cat", daemonFile)
	configure := func(content string) {
		if err := os.WriteFile(daemonFile, []byte(content+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		host(t, "systemctl", "reload", "docker")
	}
	configure(strings.Replace(original, `"runtimes": {`, `"runtimes": {"failing": {"path": "/usr/local/bin/sandhub", "runtimeArgs": ["wrapper", "/usr/bin/runsc"]},`, 1))
	defer configure(original)
	eventually(t, "Docker to know the runtime", func() bool { return strings.Contains(host(t, "docker", "info"), "failing") })
	failToStart(t, "failing", "true", "root network namespace")
}
