package nomad

import (
	"context"
	"sync"
	"time"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// redialInterval is well within the time for which an agent holds a sandbox's request.
const redialInterval = 500 * time.Millisecond

// ServeGateway serves g to this hub's sandboxes until ctx ends. It keeps a
// tunnel to the agent of each fit node that [Runner.Watch] has seen.
func (r *Runner) ServeGateway(ctx context.Context, g sandbox.Gateway) {
	var running sync.WaitGroup
	defer running.Wait()
	tunnels := map[agentPlace]context.CancelFunc{}
	for ctx.Err() == nil {
		agents := r.fitAgents()
		for place, cancel := range tunnels {
			if _, stays := agents[place]; !stays {
				cancel()
				delete(tunnels, place)
			}
		}
		for place, client := range agents {
			if tunnels[place] == nil {
				ctx, cancel := context.WithCancel(ctx)
				tunnels[place] = cancel
				running.Go(func() { r.keepTunnel(ctx, client, g) })
			}
		}
		awaitRedial(ctx)
	}
}

type agentPlace struct{ node, socket, address string }

func (r *Runner) fitAgents() map[agentPlace]nodeapi.Client {
	r.mu.Lock()
	defer r.mu.Unlock()
	agents := map[agentPlace]nodeapi.Client{}
	for _, n := range r.nodes {
		if n.fit && n.up {
			agents[agentPlace{n.id, n.agent.Socket, n.agent.Address}] = n.agent
		}
	}
	return agents
}

func (r *Runner) keepTunnel(ctx context.Context, client nodeapi.Client, g sandbox.Gateway) {
	for warned := false; ctx.Err() == nil; awaitRedial(ctx) {
		err := client.ServeGateway(ctx, r.prefix, g)
		if err != nil && !warned && ctx.Err() == nil {
			r.log.Warn("a node's sandboxes cannot reach the hub", "node", client.NodeID, "error", err)
		}
		warned = err != nil
	}
}

func awaitRedial(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(redialInterval):
	}
}
