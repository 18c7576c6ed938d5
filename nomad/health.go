package nomad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// healthTimeout is well within the ten seconds that Prometheus gives a scrape.
const healthTimeout = 4 * time.Second

var _ sandbox.NodeLister = (*Runner)(nil)

// Nodes implements [sandbox.NodeLister]. It leaves out those on which no agent has ever run.
func (r *Runner) Nodes(ctx context.Context, images []string) ([]sandbox.Node, error) {
	nodes, err := r.knownNodes(ctx)
	if err != nil {
		return nil, err
	}
	allocs, err := r.liveAllocs(ctx)
	if err != nil {
		return nil, err
	}
	nodes = only(nodes, func(n node) bool { return n.revoked || n.fit || n.agent.Socket != "" })
	// A machine that has joined again has a second entry, until Nomad forgets the first.
	isUp := func(name string) bool {
		return slices.ContainsFunc(nodes, func(n node) bool { return n.up && n.name == name })
	}
	nodes = only(nodes, func(n node) bool { return n.up || !isUp(n.name) })
	slices.SortFunc(nodes, func(a, b node) int { return cmp.Compare(a.name, b.name) })

	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	all := make([]sandbox.Node, len(nodes))
	var asking sync.WaitGroup
	for i, n := range nodes {
		left, count := n.capacity(demand{}), 0
		for _, alloc := range allocs {
			if alloc.NodeID != n.id {
				continue
			}
			left.subtract(demand{}, alloc)
			if _, ours := r.sandboxID(alloc.JobID); ours {
				count++
			}
		}
		perCore := max(n.mhzPerCore, 1)
		all[i] = sandbox.Node{
			Name: n.name, Spot: n.spot, Runtimes: n.runtimeClasses(), Sandboxes: count,
			MilliCPU: n.mhz * 1000 / perCore, MilliCPUReserved: (n.mhz - left.mhz) * 1000 / perCore,
			MemoryBytes: n.memoryMB * mebibyte, MemoryReserved: (n.memoryMB - left.memoryMB) * mebibyte,
		}
		asking.Go(func() {
			var err error
			if n.up {
				all[i].NodeHealth, err = n.agent.Health(ctx, images)
			}
			all[i].State, all[i].Problem = n.state(err)
		})
	}
	asking.Wait()
	return all, nil
}

func (n node) state(agentErr error) (sandbox.NodeState, string) {
	switch {
	case n.revoked:
		return sandbox.NodeRevoked, "It is in the hub's revoked_nodes."
	case !n.up:
		return sandbox.NodeDown, "Nomad does not hear from it."
	case n.dockerDown:
		return sandbox.NodeNoDocker, "Nomad cannot reach its Docker."
	case agentErr != nil && !errors.Is(agentErr, nodeapi.ErrOtherRelease): // one that is yet to be upgraded still serves
		return sandbox.NodeNoAgent, fmt.Sprintf("Its agent does not serve: %v.", agentErr)
	case !n.fit:
		return sandbox.NodeNoAgent, "Its agent has not marked it as fit."
	case n.draining:
		return sandbox.NodeDraining, "It is being drained."
	case !n.eligible:
		return sandbox.NodeIneligible, "It is ineligible in Nomad, or outside the default node pool."
	}
	return sandbox.NodeReady, ""
}

func (n node) runtimeClasses() (classes []string) {
	for _, runtime := range n.runtimes {
		if class, ours := strings.CutPrefix(runtime, nodeapi.WrapperPrefix); ours {
			classes = append(classes, class)
		}
	}
	return classes
}
