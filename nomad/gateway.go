package nomad

import (
	"context"
	"sync"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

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
				running.Go(func() { client.KeepTunnel(ctx, r.prefix, g, r.log) })
			}
		}
		nodeapi.AwaitRedial(ctx)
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
