package nomad

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/node/orders"
	"github.com/sandhub/sandhub/internal/sandbox"
)

func init() { _ = flag.Set("rapid.seed", "1") }

var (
	someLimits    = sandbox.Limits{MilliCPU: 2000, MilliCPUReserve: 100, MemoryBytes: 512*mebibyte + 1, Pids: 64}
	someDemand    = demand{runtime: "sandhub-kata", milliCPU: 100, memoryMB: 513}
	somePlacement = placement{
		demand: someDemand, nodeIDs: []string{"a", "b"}, mhzPerCore: 2500,
		image: nodeapi.Image{Ref: "sha256:abc", User: "1000:1000", WorkDir: "/work", Command: []string{"serve"}},
	}
)

func TestJobReservesAndNeverRetries(t *testing.T) {
	group := buildJob("id", sandbox.Spec{Limits: someLimits}, somePlacement).TaskGroups[0]
	if r := group.Tasks[0].Resources; *r.CPU != 250 || *r.MemoryMB != 513 {
		t.Errorf("it reserves %d MHz and %d MB, want 250 and 513", *r.CPU, *r.MemoryMB)
	}
	if *group.RestartPolicy.Attempts != 0 || *group.ReschedulePolicy.Attempts != 0 || *group.Disconnect.Replace {
		t.Error("Nomad may run the sandbox a second time")
	}
}

func TestRootIsWritableOnlyWithALimit(t *testing.T) {
	limits := someLimits
	if config := dockerConfig(sandbox.Spec{Limits: limits}, somePlacement); config["readonly_rootfs"] != true || config["mount"] == nil {
		t.Errorf("with no disk: %v", config)
	}
	limits.DiskBytes = 4096
	config := dockerConfig(sandbox.Spec{Limits: limits}, somePlacement)
	if size, _ := config["storage_opt"].(map[string]string); config["readonly_rootfs"] != false || size["size"] != "4096" || config["mount"] != nil {
		t.Errorf("with a disk: %v", config)
	}
}

func TestAnExitIsPutDownToMemoryAsItsRuntimeCallsFor(t *testing.T) {
	r := fakeAgents(t, map[string]http.HandlerFunc{"a": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`""`)) }})
	for _, c := range []struct {
		runtime, marked string
		status, want    int
		cause           sandbox.Cause
	}{
		{"sandhub-kata", "false", 137, 137, sandbox.OutOfMemory},
		{"sandhub-runc", "false", 137, 137, sandbox.Exited}, // runc says when it is
		{"sandhub-gvisor", "true", 2, 137, sandbox.OutOfMemory},
		{"sandhub-gvisor", "false", 2, 2, sandbox.Exited},
		{"sandhub-runc", "true", 2, 2, sandbox.Exited},
	} {
		p, rec := somePlacement, &record{id: "x"}
		p.runtime = c.runtime
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(w).Encode(buildJob("x", sandbox.Spec{Limits: someLimits}, p))
		}))
		defer server.Close()
		r.nomad, _ = api.NewClient(&api.Config{Address: server.URL})
		event := &api.TaskEvent{ExitCode: c.status, Details: map[string]string{"oom_killed": c.marked}}
		rec.exit = exitOf(event)
		r.conclude(rec, &api.AllocationListStub{NodeID: "a"}, ended(exitFailure(event)))
		if got := rec.status.Failure; got.Cause != c.cause || got.ExitCode != c.want {
			t.Errorf("%+v: %#v", c, got)
		}
	}
}

// In the host's kernel, an rlimit would count every sandbox with the same uid.
func TestDockerKnowsTheProcessLimitOfAVirtualMachine(t *testing.T) {
	for runtime, want := range map[string]string{"sandhub-kata": `[{"nproc":"64"}]`, "sandhub-runc": "null"} {
		p := somePlacement
		p.runtime = runtime
		if got, _ := json.Marshal(dockerConfig(sandbox.Spec{Limits: someLimits}, p)["ulimit"]); string(got) != want {
			t.Errorf("%s has the ulimit %s, want %s", runtime, got, want)
		}
	}
}

func TestOnlyTheDoctorsSandboxesKeepToOneNode(t *testing.T) {
	for image, want := range map[string]string{sandbox.ProbeImage: "${node.unique.id} != a -100", "python": ""} {
		got := ""
		for _, a := range buildJob("id", sandbox.Spec{Image: image, Limits: someLimits}, somePlacement).Affinities {
			got += fmt.Sprint(a.LTarget, " ", a.Operand, " ", a.RTarget, " ", *a.Weight)
		}
		if got != want {
			t.Errorf("%s: got %q", image, got)
		}
	}
}

func TestCommandDefaults(t *testing.T) {
	for name, test := range map[string]struct {
		spec sandbox.Spec
		want []string
	}{
		"no app":      {sandbox.Spec{}, orders.IdleCommand},
		"the image's": {sandbox.Spec{Port: 80}, []string{"serve"}},
		"its own":     {sandbox.Spec{Port: 80, Command: []string{"app", "{port}"}}, []string{"app", "80"}},
	} {
		if got := orders.For(test.spec, somePlacement.image).Command; !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestUserTextTravelsOnlyInTheOrders(t *testing.T) {
	text := rapid.Custom(func(t *rapid.T) string {
		return "USER!" + rapid.SampledFrom([]string{"${node.unique.id}", "%{", "\"\n", "$${"}).Draw(t, "syntax") + rapid.String().Draw(t, "rest")
	})
	rapid.Check(t, func(t *rapid.T) {
		spec := sandbox.Spec{
			Limits:  someLimits,
			Command: rapid.SliceOfN(text, 1, 5).Draw(t, "command"),
			Env:     rapid.MapOf(rapid.SampledFrom([]string{"A", "NOMAD_X", orders.Variable}), text).Draw(t, "env"),
		}
		job := buildJob("id", spec, somePlacement)
		if wire, err := json.Marshal(job); err != nil || strings.Contains(string(wire), "USER!") {
			t.Fatalf("Nomad would see the user's text: %s (%v)", wire, err)
		}
		got, err := orders.Find([]string{orders.Variable + "=" + job.TaskGroups[0].Tasks[0].Env[orders.Variable]})
		spec.Env["HOME"] = "/work"
		if err != nil || !slices.Equal(got.Command, spec.Command) || !maps.Equal(got.Env, spec.Env) || got.MilliCPU != 2000 {
			t.Fatalf("the orders are %+v (%v)", got, err)
		}
	})
}
