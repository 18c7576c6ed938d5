//go:build e2e

package provider_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/sandhub/sandhub/internal/runner/memory"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// warningRecorder sees warnings, which the test library does not show.
type warningRecorder struct {
	tfprotov6.ProviderServer
	last *atomic.Value
}

func (w warningRecorder) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	resp, err := w.ProviderServer.PlanResourceChange(ctx, req)
	if err == nil && len(resp.Diagnostics) > 0 {
		w.last.Store(resp.Diagnostics[0].Summary)
	}
	return resp, err
}

func (w warningRecorder) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	resp, err := w.ProviderServer.ApplyResourceChange(ctx, req)
	if err == nil && len(resp.Diagnostics) > 0 {
		w.last.Store(resp.Diagnostics[0].Summary)
	}
	return resp, err
}

type roomForThree struct{ sandbox.Runner }

func (roomForThree) Room(context.Context, sandbox.Spec) (sandbox.Room, error) {
	return sandbox.Room{Total: 3, Free: 3, LimitBy: "memory"}, nil
}

func TestApplyWarnsOfMoreSeatsThanFit(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, hubtest.Options{Loopback: true, Runner: roomForThree{memory.New(nil)}})
	var warning atomic.Value
	step := func(seats, want string) resource.TestStep {
		return resource.TestStep{
			PreConfig: func() { warning.Store("") },
			Config:    config(hub.URL, labWith(""), introWith("seats = "+seats)),
			Check: then(func() {
				if got := warning.Load(); got != want {
					t.Errorf("with %s seats the apply warns %q, want %q", seats, got, want)
				}
			}),
		}
	}
	recording := factories(func() tfprotov6.ProviderServer { return warningRecorder{newServer(), &warning} })
	resource.UnitTest(t, resource.TestCase{ProtoV6ProviderFactories: recording, Steps: []resource.TestStep{
		step("4", `Workshop "intro" has 4 seats, and the cluster has room for 3 of profile "lab"`), step("3", ""),
	}})
}

func TestPlanWarnsHowManySandboxesWillDrift(t *testing.T) {
	hub := startHub(t)
	var (
		warning   atomic.Value
		requests  atomic.Int32
		listFails atomic.Bool
	)
	target, err := url.Parse(hub.URL)
	must(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if listFails.Load() && r.URL.Path == "/api/sandboxes" {
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, r)
	}))
	defer front.Close()

	step := func(attributes, want string, before func()) resource.TestStep {
		return resource.TestStep{
			PreConfig: func() {
				before()
				warning.Store("")
				requests.Store(0)
			},
			Config: config(front.URL, labWith(attributes)),
			ConfigPlanChecks: plans(afterPlan(func() {
				if got := warning.Load(); got != want {
					t.Errorf("with %s the plan warns %q, want %q", attributes, got, want)
				}
				if made := requests.Load(); made > 2 && !listFails.Load() {
					t.Errorf("with %s the plan made %d requests, want at most 2", attributes, made)
				}
			})),
		}
	}
	twoLiveAndOneStopped := func() {
		putWorkshop(t, hub, "intro", `{"key": "`+hubtest.Key+`", "profiles": ["lab"]}`)
		for range 3 {
			hub.Join()
		}
		_, err := hub.API.StopSandbox(t.Context(), hub.Sandboxes()[0].ID)
		must(t, err)
	}
	nothing := func() {}
	last := step(`app = {}; cpu = 3`, "", func() { listFails.Store(true) })
	last.Check = then(func() { must(t, hub.API.DeleteWorkshop(t.Context(), "intro")) })
	recording := factories(func() tfprotov6.ProviderServer { return warningRecorder{newServer(), &warning} })
	resource.UnitTest(t, resource.TestCase{ProtoV6ProviderFactories: recording, Steps: []resource.TestStep{
		step(`app = {}`, "", nothing),
		step(`app = {}; cpu = 2`, `2 live sandboxes will drift from profile "lab"`, twoLiveAndOneStopped),
		step(`app = {}; cpu = "2000m"`, "", nothing),
		step(`app = {}; cpu = 1`, "", nothing), // back to what they started with
		last,
	}})
}

func TestPlanWarnsHowManySandboxesWillEnd(t *testing.T) {
	hub := startHub(t)
	var warning atomic.Value
	key := `key = "` + hubtest.Key + `"; `
	closes := func(in time.Duration) string {
		return introWith(key + `closes_at = "` + time.Now().Add(in).UTC().Format(time.RFC3339) + `"`)
	}
	step := func(workshop, want string) resource.TestStep {
		return resource.TestStep{
			PreConfig: func() { warning.Store("") },
			Config:    config(hub.URL, labWith(""), workshop), PlanOnly: true, ExpectNonEmptyPlan: true,
			ConfigPlanChecks: resource.ConfigPlanChecks{PostApplyPostRefresh: []plancheck.PlanCheck{afterPlan(func() {
				if got := warning.Load().(string); !strings.HasPrefix(got, want) || (got == "") != (want == "") {
					t.Errorf("the plan of %s warns %q, want %q", workshop, got, want)
				}
			})}},
		}
	}
	recording := factories(func() tfprotov6.ProviderServer { return warningRecorder{newServer(), &warning} })
	resource.UnitTest(t, resource.TestCase{ProtoV6ProviderFactories: recording, Steps: []resource.TestStep{
		{Config: config(hub.URL, labWith(""), introWith(key)), Check: then(func() { hub.Join(); hub.Join() })},
		step(closes(48*time.Hour), ""),
		step(closes(-time.Hour), `2 live sandboxes will end, because the closes_at of workshop "intro" has passed`),
		step(closes(10*time.Minute), "2 live sandboxes will end at "),
		step(strings.Replace(introWith(key), `name = "intro"`, `name = "other"`, 1), `2 live sandboxes will end, because workshop "intro" is replaced`),
		step("", `2 live sandboxes will end, because workshop "intro" is deleted`),
	}})
}
