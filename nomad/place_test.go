package nomad

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const retry sandbox.Cause = "an error that is worth a retry"

func causeOf(err error) sandbox.Cause {
	if failure, ok := errors.AsType[*sandbox.Failure](err); ok {
		return failure.Cause
	}
	if err != nil {
		return retry
	}
	return ""
}

func TestOnlyHopelessStartsFail(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*node)
		want   sandbox.Cause
	}{
		"exactly fits":   {func(*node) {}, ""},
		"no runtime":     {func(n *node) { n.runtimes = []string{"runc"} }, sandbox.NoNode},
		"no agent":       {func(n *node) { n.fit = false }, sandbox.NoNode},
		"ineligible":     {func(n *node) { n.eligible = false }, sandbox.NoNode},
		"spot":           {func(n *node) { n.spot = true }, sandbox.NoNode},
		"little memory":  {func(n *node) { n.memoryMB-- }, sandbox.TooBig},
		"little CPU":     {func(n *node) { n.mhz-- }, sandbox.TooBig},
		"node is down":   {func(n *node) { n.up = false }, retry},
		"Docker is down": {func(n *node) { n.dockerDown, n.runtimes = true, nil }, retry},
	} {
		n := node{up: true, eligible: true, fit: true, runtimes: []string{"sandhub-kata"}, mhzPerCore: 2500, mhz: 250, memoryMB: 513}
		test.change(&n)
		if _, err := someDemand.choose([]node{n}); causeOf(err) != test.want {
			t.Errorf("%s: got %#v, want %q", name, err, test.want)
		}
	}
}

func TestOnlyTheProbeCanBePinnedToANode(t *testing.T) {
	r := fakeAgents(t, map[string]http.HandlerFunc{"a": having("1"), "b": having("1")})
	for _, test := range []struct {
		image, node string
		want        []string
	}{
		{sandbox.ProbeImage, "b", []string{"b"}}, {sandbox.ProbeImage, "c", nil}, {sandbox.ProbeImage, "", []string{"a", "b"}}, {"lab", "b", []string{"a", "b"}},
	} {
		p, err := r.place(t.Context(), sandbox.Spec{Image: test.image, Limits: someLimits, Env: map[string]string{sandbox.ProbeNodeVariable: test.node}}, func() {})
		if !slices.Equal(p.nodeIDs, test.want) || isHopeless(err) != (test.want == nil) {
			t.Errorf("%+v: got %q, %v", test, p.nodeIDs, err)
		}
	}
}

func TestNomadBeingDownIsWorthARetry(t *testing.T) {
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "No cluster leader", http.StatusInternalServerError)
	}))
	defer down.Close()
	r, err := New("hub", config.Nomad{Address: down.URL}, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	if err := r.Start(t.Context(), sandbox.Spec{ID: "a", Limits: someLimits}); causeOf(err) != retry {
		t.Errorf("Start: %#v", err)
	}
	if _, err := r.Dial(t.Context(), "a", 80); err == nil || errors.Is(err, sandbox.ErrNotRunning) {
		t.Errorf("Dial: %v; it cannot know whether the sandbox runs", err)
	}
	if err := r.Stop(t.Context(), "a"); err == nil {
		t.Error("Stop succeeded")
	}
}
