package agent

import (
	"fmt"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/system"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

func dockerWith(runtimes ...string) system.Info {
	info := system.Info{
		NCPU: 4, MemTotal: 9 << 30, Driver: "btrfs", MemoryLimit: true, SwapLimit: true, CPUCfsQuota: true, PidsLimit: true,
		Runtimes: map[string]system.RuntimeWithStatus{},
	}
	for _, name := range runtimes {
		info.Runtimes[name] = system.RuntimeWithStatus{}
	}
	return info
}

func TestTheWrapperIsPreferredAndNoClassStandsInForAnother(t *testing.T) {
	info := dockerWith("runc", "runsc", "sandhub-gvisor", "crun")
	for stock, want := range map[bool]string{false: "map[gvisor:sandhub-gvisor runc:runc]", true: "map[gvisor:runsc runc:runc]"} {
		if got := fmt.Sprint(describeEngine(info, &config.Docker{StockRuntimes: stock}, nil).runtimes); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestALimitThatDockerWouldDropIsRefused(t *testing.T) {
	demand := nodeapi.Demand{Class: nodeapi.Runc, MilliCPU: 1000, MemoryBytes: 8 << 30, CapsDiskSize: true}
	backedBy := func(fs string) [][2]string { return [][2]string{{"Backing Filesystem", fs}} }
	for want, change := range map[string]func(*system.Info){
		"<nil>":                  func(i *system.Info) { i.Driver, i.DriverStatus = "overlay2", backedBy("xfs") },
		"cannot enforce disk":    func(i *system.Info) { i.Driver, i.DriverStatus = "overlay2", backedBy("extfs") },
		"storage cannot enforce": func(i *system.Info) { i.Driver = "overlayfs" },
		"processes or swap":      func(i *system.Info) { i.SwapLimit, i.PidsLimit = false, false },
		"has 4000m and 7168Mi":   func(i *system.Info) { i.MemTotal = 8 << 30 },
	} {
		info := dockerWith("runc")
		change(&info)
		if got := fmt.Sprint(describeEngine(info, &config.Docker{}, nil).refusal(demand, false)); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEachGPUGoesToOneSandboxAtATime(t *testing.T) {
	root := t.TempDir()
	for i, g := range []gpu{{"GPU-a", "NVIDIA L40S"}, {"GPU-b", "NVIDIA L4"}, {"GPU-????", "NVIDIA L4"}} {
		writeUnder(t, root, fmt.Sprintf("proc/driver/nvidia/gpus/0000:0%d:00.0/information", i),
			fmt.Sprintf("Model: \t\t %s\nIRQ:   \t\t 10\nGPU UUID: \t %s\nBus Location: \t 0000:00:00.0\nGPU Excluded:\t No\n", g.model, g.uuid))
	}
	e, l := describeEngine(dockerWith("runsc"), &config.Docker{}, findGPUs(root)), newLedger()
	demand := func(gpuType string) nodeapi.Demand {
		return nodeapi.Demand{Class: nodeapi.GVisor, MilliCPU: 1, MemoryBytes: 1, GPU: true, GPUType: gpuType}
	}
	expect := func(job, gpuType, want string) {
		t.Helper()
		admitted, got := l.admit(nodeapi.Launch{Job: job}, demand(gpuType), e.total)
		if admitted != nil {
			got = admitted.Claim.GPU
		}
		if got != want {
			t.Errorf("%s got %q, want %q", job, got, want)
		}
	}
	expect("first", "nvidia-l4", "GPU-b")
	expect("second", "nvidia-l4", sandbox.WordGPU)
	expect("any", "", "GPU-a")
	l.advance(l.find("first"), sandbox.Ended, nil)
	expect("second", "nvidia-l4", "GPU-b")
	if got := fmt.Sprint(e.refusal(demand("nvidia-t4"), false)); !strings.Contains(got, `["NVIDIA L4" "NVIDIA L40S"]`) {
		t.Errorf("got %s", got)
	}
}

func TestTheAgentGoesByItsOwnSettings(t *testing.T) {
	l := newLauncher(t.Context(), &server{containers: newContainers(nil, nil, nil)}, &config.Docker{}, false)
	spec := sandbox.Spec{RuntimeClass: nodeapi.Runc, Limits: sandbox.Limits{MilliCPU: 1, MemoryBytes: 1}}
	if _, err := l.launch(t.Context(), nodeapi.Launch{Job: "sandhub-hub-a", Spec: spec}); !strings.Contains(fmt.Sprint(err), "allow_shared_kernel") {
		t.Errorf("got %v", err)
	}
}

func TestAWarningThatALimitWasDroppedIsAFailure(t *testing.T) {
	const harmless, dropped = "Localhost DNS setting (--dns=127.0.0.1) may fail in containers.", "Block I/O BPS write limit discarded."
	if droppedLimit([]string{harmless}) != nil || droppedLimit([]string{harmless, dropped}) == nil {
		t.Error("the warnings are not told apart")
	}
}
