package nomad

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

func demandUnder(t *testing.T, cfg config.Runtimes, spec sandbox.Spec) (*Runner, demand) {
	t.Helper()
	r, err := New("hub", config.Nomad{Runtimes: cfg}, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	d, err := r.demandOf(spec)
	if err != nil {
		t.Fatal(err)
	}
	return r, d
}

func fitNode(id string, gpus ...string) node {
	return node{
		id: id, name: id, up: true, eligible: true, fit: true, runtimes: []string{"sandhub-kata", "sandhub-gvisor"},
		mhzPerCore: 2500, mhz: 32 * 2500, memoryMB: 256 << 10, gpus: gpus,
	}
}

func TestOnlyAVMReservesMoreThanItsLimit(t *testing.T) {
	for cfg, want := range map[*config.Runtimes]int{{}: 513 + 320 + 32, {KataOverhead: "1Gi"}: 513 + 1024 + 32, {RuntimeClass: "gvisor"}: 513} {
		spec := sandbox.Spec{Limits: someLimits}
		p := somePlacement
		_, p.demand = demandUnder(t, *cfg, spec)
		if got := buildJob("id", spec, p).TaskGroups[0].Tasks[0].Resources; *got.MemoryMB != want || *got.CPU != 250 {
			t.Errorf("%+v reserves %d MB and %d MHz, want %d and 250", cfg, *got.MemoryMB, *got.CPU, want)
		}
		small := fitNode("a")
		small.memoryMB = int64(want) - 1
		if _, err := p.choose([]node{small}); causeOf(err) != sandbox.TooBig {
			t.Errorf("%+v on a node that is too small: %v", cfg, err)
		}
	}
}

func TestGPUTypeMatchesWholeWords(t *testing.T) {
	models := []string{"NVIDIA L4", "NVIDIA L40S", "Tesla T4", "NVIDIA A10", "NVIDIA A100-SXM4-40GB", "NVIDIA A100 80GB PCIe"}
	for gpuType, want := range map[string]string{
		"":                 strings.Join(models, ","),
		"nvidia-l4":        "NVIDIA L4",
		"nvidia-t4":        "Tesla T4",
		"nvidia-tesla-t4":  "Tesla T4",
		"nvidia-a10":       "NVIDIA A10",
		"nvidia-a100":      "NVIDIA A100-SXM4-40GB,NVIDIA A100 80GB PCIe",
		"nvidia-a100-80gb": "NVIDIA A100 80GB PCIe",
		"l.":               "",
	} {
		var got []string
		for _, model := range models {
			if nodeapi.GPUModels(gpuType).MatchString(model) {
				got = append(got, model)
			}
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%q matches %q, want %s", gpuType, got, want)
		}
	}
}

func TestAGPUIsADeviceRequestUnderGVisor(t *testing.T) {
	spec := sandbox.Spec{Limits: someLimits, GPU: true, GPUType: "nvidia-l4"}
	p := somePlacement
	_, p.demand = demandUnder(t, config.Runtimes{}, spec)
	task := buildJob("id", spec, p).TaskGroups[0].Tasks[0]
	if got := task.Resources.Devices; task.Config["runtime"] != "sandhub-gvisor" || len(got) != 1 || got[0].Constraints[0].RTarget != `(?i)^.*\bl4\b` {
		t.Errorf("it asks for %+v under %s", got, task.Config["runtime"])
	}
	if _, err := p.choose([]node{fitNode("a"), fitNode("b", "NVIDIA L40S")}); causeOf(err) != sandbox.NoNode || !strings.Contains(err.Error(), "NVIDIA L40S") {
		t.Errorf("with no such GPU: %v", err)
	}
	exhausted := &api.AllocationMetric{DimensionExhausted: map[string]int{"devices: no devices match request": 1}}
	if status := unplacedStatus(exhausted); status.Phase != sandbox.Blocked || status.Lacking != "GPU" {
		t.Errorf("with all in use: %+v", status)
	}
}

func TestRoomCountsWhatOthersHold(t *testing.T) {
	holding := func(job string, memoryMB int64, gpus ...string) *api.AllocationListStub {
		return &api.AllocationListStub{JobID: job, NodeID: "a", AllocatedResources: &api.AllocatedResources{
			Tasks: map[string]*api.AllocatedTaskResources{"task": {
				Memory:  api.AllocatedMemoryResources{MemoryMB: memoryMB},
				Devices: []*api.AllocatedDeviceResource{{Vendor: "nvidia", Type: "gpu", Name: "NVIDIA L4", DeviceIDs: gpus}},
			}},
		}}
	}
	nodes := []node{fitNode("a", "NVIDIA L4", "NVIDIA L4", "NVIDIA L4", "Tesla T4")}
	allocs := []*api.AllocationListStub{holding("database", 56<<10, "1"), holding("sandhub-hub-one", 2496, "2")}
	lab := sandbox.Limits{MilliCPU: 2000, MilliCPUReserve: 100, MemoryBytes: 2 << 30}
	for want, spec := range map[sandbox.Room]sandbox.Spec{
		{Total: 82, Free: 81, LimitBy: "memory"}: {Limits: lab},
		{Total: 16, Free: 16, LimitBy: "CPU"}:    {Limits: sandbox.Limits{MilliCPU: 2000, MemoryBytes: 2 << 30}},
		{Total: 2, Free: 1, LimitBy: "GPU"}:      {Limits: lab, GPU: true, GPUType: "nvidia-l4"},
	} {
		r, d := demandUnder(t, config.Runtimes{}, spec)
		if got := r.countRoom(d, nodes, allocs); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
