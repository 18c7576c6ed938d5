package doctor

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/hubserver/api"
)

func TestEachNodeIsCheckedFailedOrSkipped(t *testing.T) {
	both := []string{"gvisor", "kata"}
	hub := listing(t,
		api.Node{Name: "plain", State: "ready", Runtimes: both},
		api.Node{Name: "spot", State: "ready", Runtimes: both, Spot: true},
		api.Node{Name: "gpu", State: "ready", Runtimes: both[:1], LacksDefaultRuntime: true},
		api.Node{Name: "odd", State: "ready", Runtimes: []string{"runc"}, LacksDefaultRuntime: true},
		api.Node{Name: "a", State: "down"}, api.Node{Name: "b", State: "no-agent"}, api.Node{Name: "c", State: "no-docker"},
		api.Node{Name: "d", State: "draining"}, api.Node{Name: "e", State: "ineligible"}, api.Node{Name: "f", State: "revoked"},
	)
	targets, err := findTargets(t.Context(), hub, []setting{{}, {runtimeClass: "gvisor", spot: true}}, "")
	var got []string
	for _, target := range targets {
		if target.why == nil {
			got = append(got, fmt.Sprint(target.settings))
		} else if r := result(nodeCheck, setting{node: target.node}, "", target.why); (r.Fix != "") == (r.Status == Failed) && target.settings == nil {
			got = append(got, r.Node+" "+string(r.Status))
		}
	}
	want := []string{"[{ false false plain}]", "[{gvisor true false spot}]", "[{gvisor false false gpu}]", "odd skip", "a fail", "b fail", "c fail", "d skip", "e skip", "f skip"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}

	if targets, err := findTargets(t.Context(), hub, []setting{{}}, "spot"); err != nil || len(targets) != 1 || targets[0].node != "spot" {
		t.Errorf("with a name: %+v, %v", targets, err)
	}
	if _, err := findTargets(t.Context(), hub, []setting{{}}, "spto"); err == nil || !strings.Contains(err.Error(), "no node called") {
		t.Errorf("with a wrong name: %v", err)
	}
}

func TestAClusterThatCanRunNothingFails(t *testing.T) {
	targets, _ := findTargets(t.Context(), listing(t, api.Node{Name: "hub", State: "ready", LacksDefaultRuntime: true}), []setting{{}}, "")
	if r := result(nodeCheck, setting{}, "", targets[0].why); r.Status != Failed {
		t.Errorf("got %+v", r)
	}
}

func TestAHubThatListsNoNodesChoosesOne(t *testing.T) {
	for status, chooses := range map[int]bool{http.StatusNotFound: true, http.StatusNotImplemented: true, http.StatusServiceUnavailable: false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(api.Error{Status: status})
		}))
		defer server.Close()
		hub, used := &api.Client{Endpoint: server.URL}, []setting{{spot: true}}
		targets, err := findTargets(t.Context(), hub, used, "")
		if err != nil || reflect.DeepEqual(targets, []target{{settings: used}}) != chooses || (targets[0].why == nil) != chooses {
			t.Errorf("%d: got %+v, %v", status, targets, err)
		}
		if _, err := findTargets(t.Context(), hub, used, "far"); (err != nil) != chooses {
			t.Errorf("%d, with a name: %v", status, err)
		}
	}
}
