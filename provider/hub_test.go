//go:build e2e

package provider_test

import (
	"encoding/json"
	"testing"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func putProfile(t *testing.T, hub *hubtest.Hub, name, body string) {
	t.Helper()
	var spec api.ProfileSpec
	must(t, json.Unmarshal([]byte(body), &spec))
	_, err := hub.API.PutProfile(t.Context(), name, spec)
	must(t, err)
}

func putWorkshop(t *testing.T, hub *hubtest.Hub, name, body string) {
	t.Helper()
	var spec api.WorkshopSpec
	must(t, json.Unmarshal([]byte(body), &spec))
	_, err := hub.API.PutWorkshop(t.Context(), name, spec)
	must(t, err)
}

func heldProfile(t *testing.T, hub *hubtest.Hub, name string) api.Profile {
	t.Helper()
	held, err := hub.API.Profile(t.Context(), name)
	must(t, err)
	return held
}

func heldWorkshop(t *testing.T, hub *hubtest.Hub, name string) api.Workshop {
	t.Helper()
	held, err := hub.API.Workshop(t.Context(), name)
	must(t, err)
	return held
}

// expectSpec compares a spec with JSON in which a field left out is null.
func expectSpec[Spec api.ProfileSpec | api.WorkshopSpec](t *testing.T, got Spec, body string) {
	t.Helper()
	var want Spec
	must(t, json.Unmarshal([]byte(body), &want))
	gotJSON, _ := json.Marshal(got)
	wantJSON, _ := json.Marshal(want)
	if string(gotJSON) != string(wantJSON) {
		t.Errorf("the hub holds\n%s\nwant\n%s", gotJSON, wantJSON)
	}
}

func expectProfiles(t *testing.T, hub *hubtest.Hub, names ...string) {
	t.Helper()
	all, err := hub.API.Profiles(t.Context())
	must(t, err)
	if len(all) != len(names) {
		t.Errorf("the hub has %d profiles, want %q", len(all), names)
	}
	for _, name := range names {
		heldProfile(t, hub, name)
	}
}
