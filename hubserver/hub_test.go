package hubserver_test

import (
	"testing"
	"testing/synctest"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

const lab = `
profile "lab" {
  app = { command = ["app", "{prefix}", "{port}"] }
}
workshop "intro" { profiles = ["lab"] }
`

// inBubble runs a test with a hub in which time passes only when all is idle.
func inBubble(t *testing.T, opts hubtest.Options, test func(*testing.T, *hubtest.Hub)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, hubtest.Start(t, opts)) })
}

// define makes the profile lab and the workshop intro through the API.
func define(t *testing.T, h *hubtest.Hub, p api.ProfileSpec, w api.WorkshopSpec) {
	t.Helper()
	if p.App == nil {
		p.App = &api.App{Command: []string{"app"}}
	}
	if _, err := h.API.PutProfile(t.Context(), "lab", p); err != nil {
		t.Fatal(err)
	}
	w.Key = new(hubtest.Key)
	if w.Profiles == nil {
		w.Profiles = []string{"lab"}
	}
	if _, err := h.API.PutWorkshop(t.Context(), "intro", w); err != nil {
		t.Fatal(err)
	}
}

func expectRunning(t *testing.T, h *hubtest.Hub, want int) {
	t.Helper()
	synctest.Wait()
	if got := len(h.Memory.Specs()); got != want {
		t.Fatalf("the runner has %d sandboxes, want %d", got, want)
	}
}
