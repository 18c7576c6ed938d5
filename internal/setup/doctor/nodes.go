package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const nodeCheck = "node"

// A setting is what decides where a sandbox runs, and with what rights.
type setting struct {
	runtimeClass string // "" for the hub's default
	spot, root   bool
	node         string // "" for the hub's choice
}

// settings lists those that the profiles use.
func settings(profiles []api.Profile) []setting {
	var all []setting
	for _, p := range profiles {
		s := setting{spot: p.Spot != nil && *p.Spot, root: p.User != nil && *p.User == sandbox.Root}
		if p.RuntimeClass != nil {
			s.runtimeClass = *p.RuntimeClass
		}
		if !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	if len(all) == 0 {
		return []setting{{}}
	}
	slices.SortStableFunc(all, func(a, b setting) int { return cmp.Compare(a.runtimeClass, b.runtimeClass) })
	return all
}

// A target is a node with the settings to check there, or with the reason why there are none.
type target struct {
	node     string
	settings []setting
	why      error
}

// findTargets covers every node, or only the one that is named. Where the hub
// lists none, it leaves the choice to the hub, and a start says what is wrong.
func findTargets(ctx context.Context, hub *api.Client, used []setting, only string) ([]target, error) {
	nodes, err := hub.Nodes(ctx)
	refusal, refused := errors.AsType[*api.Error](err)
	cannotList := refused && (refusal.Status == http.StatusNotFound || refusal.Status == http.StatusNotImplemented)
	switch {
	case cannotList && only != "":
		return nil, fmt.Errorf("this hub cannot list its nodes, so leave out --node: %w", err)
	case err != nil && !cannotList:
		return []target{{node: only, why: failure("See the hub's log, and under Nomad check that it runs.", "The nodes could not be listed. %v", err)}}, nil
	case len(nodes) == 0 && only == "":
		return []target{{settings: used}}, nil
	}
	anySuits := slices.ContainsFunc(nodes, func(n api.Node) bool { return len(settingsOn(n, used)) > 0 })
	var targets []target
	for _, n := range nodes {
		if only != "" && n.Name != only {
			continue
		}
		t := target{node: n.Name, settings: settingsOn(n, used)}
		switch {
		case n.State != api.NodeReady:
			t.settings, t.why = nil, whyNotReady(n)
		case !anySuits:
			t.why = failure("Register the runtime with Docker, or choose another runtime_class.", "No node has a runtime that the hub uses. This one has %q.", n.Runtimes)
		case len(t.settings) == 0:
			t.why = skip("the node has none of the runtimes that the profiles use")
		}
		targets = append(targets, t)
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("the hub has no node called %q. See `sandhub nodes`", only)
	}
	return targets, nil
}

// settingsOn returns those that can run on a node. One that no profile would
// use, being spot or not, is checked with the runtimes that they use elsewhere.
func settingsOn(n api.Node, used []setting) []setting {
	var own, borrowed []setting
	for _, s := range used {
		here := setting{runtimeClass: s.runtimeClass, spot: n.Spot, root: s.root, node: n.Name}
		switch has := slices.Contains(n.Runtimes, s.runtimeClass) || (s.runtimeClass == "" && !n.LacksDefaultRuntime); {
		case has && s.spot == n.Spot:
			own = append(own, here)
		case has:
			borrowed = append(borrowed, here)
		}
	}
	if len(own) == 0 {
		return borrowed
	}
	return own
}

var nodeFixes = map[sandbox.NodeState]string{
	sandbox.NodeDown:     "Start the machine and its Nomad client, and check that it reaches Nomad's servers. If it is gone for good, put it in revoked_nodes.",
	sandbox.NodeNoDocker: "Start Docker there, or see what `sandhub nodes` says. Nomad takes up to 30 seconds to notice.",
	sandbox.NodeNoAgent:  "Start `sandhub node` there (after a set-up, the unit sandhub-node), and see its log.",
}

// IsBroken reports a state that the doctor fails, unlike one that somebody chose.
func IsBroken(state sandbox.NodeState) bool { return nodeFixes[state] != "" }

// whyNotReady fails a node that is broken, and skips one that somebody took out of service.
func whyNotReady(n api.Node) error {
	if state := sandbox.NodeState(n.State); IsBroken(state) {
		return failure(nodeFixes[state], "%s", n.Problem)
	}
	return skip("the node is " + n.State)
}
