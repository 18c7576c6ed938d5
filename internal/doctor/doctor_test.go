package doctor

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/sandhub/sandhub/hubserver/api"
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
		if got := result("limits", setting{}, "", judgeBurner(cores)); got.Status != want {
			t.Errorf("%v cores: got %+v", cores, got)
		}
	}
}

func TestCapacityFailsIfOtherJobsLeaveNoSeat(t *testing.T) {
	for total, want := range map[int]Status{0: Failed, 1: Passed} {
		detail, err := checkCapacity(t.Context(), listing(t, api.Capacity{Profile: "lab", Total: total, LimitBy: "memory"}))
		if got := result("capacity", setting{}, detail, err); got.Status != want {
			t.Errorf("%d seats: got %+v", total, got)
		}
	}
}
