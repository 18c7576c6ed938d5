//go:build e2e

package nomad

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
)

func (h *testHub) room(spec sandbox.Spec) sandbox.Room {
	h.T.Helper()
	room, err := h.Room(h.T.Context(), spec)
	if err != nil {
		h.T.Fatal(err)
	}
	return room
}

func TestAFullClusterNamesWhatRanOut(t *testing.T) {
	for lacking, takeMostOf := range map[string]func(node, *sandbox.Limits){
		"memory": func(n node, l *sandbox.Limits) { l.MemoryBytes = n.memoryMB * mebibyte * 6 / 10 },
		"CPU":    func(n node, l *sandbox.Limits) { l.MilliCPUReserve = n.mhz * 600 / n.mhzPerCore },
	} {
		t.Run(lacking, func(t *testing.T) {
			h := newHub(t)
			nodes, err := h.fetchNodes(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			first, second := nodetest.Spec("runc"), nodetest.Spec("runc")
			takeMostOf(nodes[0], &first.Limits)
			second.Limits = first.Limits
			shape := sandbox.Spec{RuntimeClass: "runc", Limits: first.Limits}
			nodetest.Eventually(t, "room for one", func() bool { return h.room(shape) == sandbox.Room{Total: 1, Free: 1, LimitBy: lacking} })
			h.Run(first)
			if own, other := h.room(shape), newHub(t).room(shape); own.Total != 1 || own.Free != 0 || other.Total != 0 {
				t.Errorf("the hub sees %+v, and another hub %+v", own, other)
			}
			h.Launch(second)
			for _, hub := range []*testHub{h, openHub(t, h.HubID)} {
				if status := hub.Await(second.ID, sandbox.Blocked); status.Lacking != lacking {
					t.Errorf("it lacks %q", status.Lacking)
				}
			}
			h.Remove(first.ID)
			h.Await(second.ID, sandbox.Running)
		})
	}
}

func TestTheHubsTokenDoesNothingElse(t *testing.T) {
	h := newHub(t)
	node, alloc, err := h.locate(t.Context(), h.Run(nodetest.Spec("runc")))
	if err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		{"alloc", "exec", "-i=false", "-t=false", alloc, "true"},
		{"alloc", "fs", alloc},
		{"operator", "api", "/v1/client/fs/logs/" + alloc + "?task=sandbox&type=stdout"},
		{"alloc", "signal", alloc},
		{"node", "eligibility", "-disable", node.NodeID},
		{"node", "meta", "apply", "-node-id", node.NodeID, "changed=true"},
		{"acl", "token", "list"},
	} {
		output := nodetest.Host(t, append([]string{"sh", "-c", `NOMAD_TOKEN=$TESTBED_HUB_TOKEN nomad "$@" 2>&1 || true`, "sh"}, args...)...)
		if !strings.Contains(output, "Permission denied") {
			t.Errorf("nomad %s: %s", args, output)
		}
	}
}

func TestAnotherNamespaceNeedsItsOwnPolicy(t *testing.T) {
	policy, err := os.ReadFile("acl/hub.hcl")
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "lab.hcl")
	if err := os.WriteFile(file, []byte(strings.Replace(string(policy), `"default"`, `"lab"`, 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	nodetest.Host(t, "nomad", "namespace", "apply", "lab")
	nodetest.Host(t, "nomad", "acl", "policy", "apply", "lab", file)
	token := nodetest.Host(t, "nomad", "acl", "token", "create", "-policy", "lab", "-ttl", "10m", "-t", "{{.SecretID}}")
	t.Setenv("NOMAD_NAMESPACE", "lab")

	h := newHub(t)
	if err := h.Start(t.Context(), nodetest.Spec("runc")); !errors.Is(err, errDenied) {
		t.Errorf("with the token for the default namespace: %v", err)
	}
	t.Setenv("NOMAD_TOKEN", token)
	h = newHub(t)
	spec := nodetest.Spec("runc")
	h.Want(h.Run(spec), "echo here", "here")
	nodetest.Host(t, "nomad", "job", "status", "-namespace", "lab", h.jobID(spec.ID))
	if room := h.room(spec); room.Free != room.Total-1 {
		t.Errorf("the room is %+v, want one taken", room)
	}
}

// There is no GPU here, so this shows only that Nomad's scheduler understands the request.
func TestNomadLooksForTheGPU(t *testing.T) {
	h := newHub(t)
	spec := nodetest.Spec("gvisor")
	p, err := h.place(t.Context(), spec, func() {})
	if err != nil {
		t.Fatal(err)
	}
	p.gpu = nodeapi.GPUModels("nvidia-l4")
	plan, _, err := h.nomad.Jobs().Plan(buildJob(h.jobID(spec.ID), spec, p), false, nil)
	if err != nil {
		t.Fatal(err)
	}
	if reasons := plan.FailedTGAllocs[taskName]; reasons == nil || reasons.ConstraintFiltered["missing devices"] != 1 {
		t.Errorf("the scheduler says %+v", reasons)
	}
}

// The testbed has no Kata, so its job runs under runc, to which the wrapper adds no rlimit.
func TestKatasProcessLimitReachesAnExec(t *testing.T) {
	h := newHub(t)
	spec := nodetest.Spec("runc")
	spec.Limits.Pids = 4321
	p, err := h.place(t.Context(), spec, func() {})
	if err != nil {
		t.Fatal(err)
	}
	job := buildJob(h.jobID(spec.ID), spec, p)
	p.runtime = "sandhub-kata"
	job.TaskGroups[0].Tasks[0].Config["ulimit"] = dockerConfig(spec, p)["ulimit"]
	if _, _, err := h.nomad.Jobs().Register(job, nil); err != nil {
		t.Fatal(err)
	}
	h.Want(h.Run(spec), "ulimit -Hu", "4321")
}
