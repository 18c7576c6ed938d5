package doctor

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/node/probe"
)

// listing returns a hub that answers every request with the items.
func listing[T any](t *testing.T, items ...T) *api.Client {
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(api.List[T]{Items: items})
	}))
	t.Cleanup(hub.Close)
	return &api.Client{Endpoint: hub.URL}
}

func TestTheDoctorGivesWayOnlyToThoseItCouldHoldUp(t *testing.T) {
	for name, test := range map[string]struct {
		sandbox api.Sandbox
		want    bool
	}{
		"a person":           {api.Sandbox{Workshop: "intro", WaitingFor: "memory"}, true},
		"for more than GPUs": {api.Sandbox{Workshop: "intro", WaitingFor: "GPU and memory"}, true},
		"for a GPU":          {api.Sandbox{Workshop: "intro", WaitingFor: "GPU"}, false},
		"the warm pool":      {api.Sandbox{Pooled: true, WaitingFor: "memory"}, false},
		"its own":            {api.Sandbox{Workshop: namePrefix + "1", WaitingFor: "memory"}, false},
	} {
		if got := (&visit{hub: listing(t, test.sandbox)}).peopleWait(t.Context()); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestTheDoctorGoesWhereTheProfilesRun(t *testing.T) {
	spot := api.Profile{ProfileSpec: api.ProfileSpec{Spot: new(true)}}
	named := api.Profile{ProfileSpec: api.ProfileSpec{RuntimeClass: new("gvisor")}}
	got := settings([]api.Profile{named, spot, spot})
	if !slices.Equal(got, []setting{{spot: true}, {runtimeClass: "gvisor"}}) {
		t.Fatalf("got %+v", got)
	}
	if own := (&visit{setting: got[0]}).profile(subject); !*own.Spot {
		t.Error("its own profile avoids spot nodes")
	}
}

func TestAnUnmeasuredBurnerIsNoPass(t *testing.T) {
	for cores, want := range map[float64]Status{0: Failed, cpuLimit / 2: Passed, cpuLimit: Passed, 2 * cpuLimit: Failed} {
		if got := result("limits", setting{}, "", judgeCPUUse(cores)); got.Status != want {
			t.Errorf("%v cores: got %+v", cores, got)
		}
	}
}

func TestAVMPassesOnlyIfNodeAndGuestAgree(t *testing.T) {
	refused, enough := probe.Answer{Error: "operation not permitted"}, probe.Answer{Text: fmt.Sprint(memoryLimit + 5<<20)}
	for want, test := range map[string]struct {
		node          []string
		vsock, memory probe.Answer
	}{
		"pass: .*5 MiB to spare":  {nil, refused, enough},
		"fail: .*no filter":       {[]string{"no filter"}, refused, enough},
		"fail: .*can use vsock":   {nil, probe.Answer{}, enough},
		"fail: .*can get only 99": {nil, refused, probe.Answer{Text: fmt.Sprint(99 << 20)}},
		"fail: .*no meminfo":      {nil, refused, probe.Answer{Error: "no meminfo"}},
	} {
		detail, err := judgeVM(test.node, test.vsock, test.memory)
		if got := result(vmCheck, setting{}, detail, err); !regexp.MustCompile(want).MatchString(string(got.Status) + ": " + got.Detail) {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}

func TestTimeLimitsFollowTheSlowestStart(t *testing.T) {
	var p pace
	for _, step := range []struct{ start, want time.Duration }{
		{time.Second, cullTime}, {10 * usualStart, 10 * cullTime}, {time.Second, 10 * cullTime}, {time.Hour, maxSlowness * cullTime},
	} {
		if p.sawStart(step.start); p.scaleTimeout(cullTime) != step.want {
			t.Errorf("after a start of %v: got %v, want %v", step.start, p.scaleTimeout(cullTime), step.want)
		}
	}
}

func TestOnlyASlowCheckShowsProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for took, want := range map[time.Duration][]string{
			9 * time.Second:  nil,
			25 * time.Second: {"....  kernel     starting a sandbox (10s)", "....  kernel     starting a sandbox (20s)"},
		} {
			var p pace
			var said []string
			quiet := p.reportProgress(t.Context(), "kernel", func(line string) { said = append(said, line) })
			p.setActivity("starting a sandbox")
			time.Sleep(took)
			if quiet(); !slices.Equal(said, want) {
				t.Errorf("in %v: %q", took, said)
			}
		}
	})
}

func TestCapacityFailsIfOtherJobsLeaveNoSeat(t *testing.T) {
	for total, want := range map[int]Status{0: Failed, 1: Passed} {
		detail, err := checkCapacity(t.Context(), listing(t, api.Capacity{Profile: "lab", Total: total, LimitBy: "memory"}))
		if got := result("capacity", setting{}, detail, err); got.Status != want {
			t.Errorf("%d seats: got %+v", total, got)
		}
	}
}

func TestAHogMayEndWithTwoOnlyOutsideAVM(t *testing.T) {
	for status, want := range map[int][2]bool{137: {true, true}, 2: {true, false}, 1: {false, false}} {
		reason := &api.Reason{ExitCode: &status}
		if got := [2]bool{wasKilled(reason, false), wasKilled(reason, true)}; got != want {
			t.Errorf("status %d: got %v", status, got)
		}
	}
}
