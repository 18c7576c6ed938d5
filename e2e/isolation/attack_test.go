//go:build e2e

package isolation

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
)

// underAttack runs a test beside a neighbour. The test calls unharmed while its attack is at its worst.
func underAttack(t *testing.T, test func(h *testHub, class string, unharmed func())) {
	nodetest.EachRuntime(t, func(t *testing.T, class string) {
		h := newHub(t)
		app := nodetest.Spec(class, nodetest.WebApp...)
		app.Port, app.Limits.DiskBytes = 8100, 40*mebibyte
		neighbour := h.Run(app)
		nodetest.Eventually(t, "the neighbour's app", func() bool { return h.Answers(neighbour) })
		test(h, class, func() {
			t.Helper()
			if !h.Answers(neighbour) {
				t.Error("the neighbour's app does not answer")
			}
			h.Sh(neighbour, "dd if=/dev/zero of=file bs=1M count=2 conv=fsync && cp file /dev/shm && rm file /dev/shm/file")
		})
	})
}

// expectStopped runs a script, which must be bounded, to its end under a high
// limit, and then has it fail under a low one.
func expectStopped(t *testing.T, script string, limit func(*sandbox.Limits) *int64, low, high int64) {
	underAttack(t, func(h *testHub, class string, unharmed func()) {
		control, attacker := nodetest.Spec(class), nodetest.Spec(class)
		control.Limits.MemoryBytes, attacker.Limits.MemoryBytes = 1<<30, 1<<30
		*limit(&control.Limits), *limit(&attacker.Limits) = high, low
		h.Sh(h.Run(control), script)
		h.Remove(control.ID)

		h.Sh(h.Run(attacker), "true")
		var output bytes.Buffer
		code, err := h.Exec(h.T.Context(), attacker.ID, sandbox.Command{Args: []string{"sh", "-c", script}, Stdout: &output, Stderr: &output})
		if err == nil && code == 0 { // an error is the sandbox's own death
			h.T.Errorf("it ran to its end under a limit of %d: %s", low, &output)
		}
		unharmed()
	})
}

func TestEveryWritablePathFillsUp(t *testing.T) {
	memory := func(l *sandbox.Limits) *int64 { return &l.MemoryBytes }
	disk := func(l *sandbox.Limits) *int64 { return &l.DiskBytes }
	const fill = "dd if=/dev/zero bs=1M conv=fsync "
	t.Run("tmpfs", func(t *testing.T) {
		expectStopped(t, fill+"count=70 of=/tmp/big && "+fill+"count=70 of=big", memory, 128*mebibyte, 512*mebibyte)
	})
	t.Run("shm", func(t *testing.T) {
		expectStopped(t, fill+"count=63 of=/dev/shm/big", memory, 60*mebibyte, 512*mebibyte)
	})
	t.Run("disk", func(t *testing.T) { expectStopped(t, fill+"count=60 of=big", disk, 30*mebibyte, 200*mebibyte) })
}

func TestALogFloodIsCutShort(t *testing.T) {
	const flood, bound = "yes $(seq -s- 200) | head -c 12000000; echo; echo flooded", 5 * mebibyte
	logBytes := func(t *testing.T, container string) int {
		usage := nodetest.Host(t, "du", "-sb", filepath.Join(nodetest.Testbed, "docker/containers", container))
		return number(t, strings.Fields(usage)[0])
	}
	// No profile raises this limit, so the control is a container with a higher one.
	control := nodetest.Host(t, "docker", "create", "--network=none", "--log-driver=local", "--log-opt=max-size=100m", "testbed/busybox:1", "sh", "-c", flood)
	defer nodetest.Host(t, "docker", "rm", "-f", control)
	nodetest.Host(t, "docker", "start", control)
	nodetest.Eventually(t, "the control's log to pass the bound", func() bool { return logBytes(t, control) > 2*bound })

	underAttack(t, func(h *testHub, class string, unharmed func()) {
		id := h.Run(nodetest.Spec(class, "sh", "-c", flood+"; sleep 3600"))
		unharmed()
		nodetest.Eventually(h.T, "the flood to end", func() bool {
			output, _ := h.Output(h.T.Context(), id)
			return bytes.HasSuffix(output, []byte("flooded\n"))
		})
		if size := logBytes(h.T, h.Container(id)); size > bound {
			h.T.Errorf("the node keeps %d bytes", size)
		}
	})
}

func TestAForkBombRunsOut(t *testing.T) {
	const bomb = "for i in $(seq 150); do sleep 3600 >/dev/null 2>&1 & done"
	expectStopped(t, bomb, func(l *sandbox.Limits) *int64 { return &l.Pids }, 100, 2000)
}

func TestAMemoryHogIsKilledAndToldSo(t *testing.T) {
	underAttack(t, func(h *testHub, class string, unharmed func()) {
		for memory, want := range map[int64]sandbox.Cause{128 * mebibyte: sandbox.OutOfMemory, 512 * mebibyte: sandbox.Exited} {
			spec := nodetest.Spec(class, "dd", "if=/dev/zero", "of=/dev/null", "bs=200M", "count=1")
			spec.Limits.MemoryBytes = memory
			h.Launch(spec)
			if failure := h.Await(spec.ID, sandbox.Ended).Failure; failure.Cause != want || want == sandbox.Exited && failure.ExitCode != 0 {
				h.T.Errorf("with %d bytes: %#v, want %s", memory, failure, want)
			}
			unharmed()
		}
	})
}

// Only under runc: gVisor is one process to the host, and dies whole.
func TestAChildKilledForMemoryDoesNotExplainALaterExit(t *testing.T) {
	h := newHub(t)
	id := h.Run(nodetest.Spec("runc", "sh", "-c", "until [ -e done ]; do sleep 0.1; done; exit 3"))
	h.Want(id, "{ dd if=/dev/zero of=/dev/null bs=200M count=1; } 2>/dev/null; echo $?", "137")
	_, _ = h.Exec(t.Context(), id, sandbox.Command{Args: []string{"touch", "done"}}) // it may end first
	if failure := h.Await(id, sandbox.Ended).Failure; failure.Cause != sandbox.Exited || failure.ExitCode != 3 {
		t.Errorf("got %#v, want an exit with status 3", failure)
	}
}

func TestACPUBurnerGetsOnlyItsQuota(t *testing.T) {
	const low, bound = 200, 300 // thousandths of a core; the kernel's accounting is coarse
	underAttack(t, func(h *testHub, class string, unharmed func()) {
		burn := func(milliCPU int64) string {
			spec := nodetest.Spec(class, "sh", "-c", "for i in 1 2 3; do while :; do :; done & done; wait")
			spec.Limits.MilliCPU, spec.Limits.MilliCPUReserve = milliCPU, low
			return h.Run(spec)
		}
		control := burn(1000)
		nodetest.Eventually(h.T, "the control to pass the bound", func() bool { used, _ := h.cpuPerPeriod(class, control); return used > bound })
		h.Remove(control)

		attacker := burn(low)
		nodetest.Eventually(h.T, "the burner to be throttled", func() bool {
			used, throttled := h.cpuPerPeriod(class, attacker)
			if used > bound {
				h.T.Fatalf("it used %dm under a cap of %dm", used, low)
			}
			return throttled
		})
		unharmed()
	})
}

// cpuPerPeriod measures in the scheduler's own periods of 100 ms, so that a busy machine changes nothing.
func (h *testHub) cpuPerPeriod(class, id string) (milliCPU int, throttled bool) {
	file := cgroupFile(h.T, h.Inspect(id, "{{.State.Pid}}"), "cpu", "cpu.stat", "cpu.stat")
	sample := func() (stat string, used time.Duration) {
		stats, err := h.Stats(h.T.Context(), id)
		if err != nil {
			h.T.Fatal(err)
		}
		return string(must(os.ReadFile(file))), stats.CPUTime
	}
	if class == "kata" { // the guest's kernel does the throttling
		sample = func() (string, time.Duration) {
			stat := h.Sh(id, "cat /sys/fs/cgroup/cpu.stat")
			return stat, time.Duration(counter(h.T, stat, "usage_usec")) * time.Microsecond
		}
	}
	first, before := sample()
	var last string
	var after time.Duration
	rise := func(name string) int { return counter(h.T, last, name) - counter(h.T, first, name) }
	nodetest.Eventually(h.T, "ten periods", func() bool {
		last, after = sample()
		return rise("nr_periods") >= 10*nodetest.Slowness
	})
	return int((after - before).Microseconds()) / 100 / rise("nr_periods"), rise("nr_throttled") > 0
}

// counter reads from lines that each have a name and a number.
func counter(t *testing.T, lines, name string) int {
	t.Helper()
	_, rest, _ := strings.Cut("\n"+lines, "\n"+name+" ")
	return number(t, strings.Fields(rest + " none")[0])
}

func number(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.Atoi(text)
	if err != nil {
		t.Fatal(err)
	}
	return n
}
