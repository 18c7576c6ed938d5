package nomad

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/nomad/internal/agent"
)

// Dial implements [sandbox.Runner]. It does not wait for Nomad to call the sandbox running.
func (r *Runner) Dial(ctx context.Context, id string, port int) (net.Conn, error) {
	node, alloc, err := r.locate(ctx, id)
	if err != nil {
		return nil, err
	}
	return node.Dial(ctx, alloc, port)
}

// Exec implements [sandbox.Runner].
func (r *Runner) Exec(ctx context.Context, id string, cmd sandbox.Command) (int, error) {
	node, alloc, err := r.locate(ctx, id)
	if err != nil {
		return 0, err
	}
	return node.Exec(ctx, alloc, cmd)
}

// Stats implements [sandbox.Runner].
func (r *Runner) Stats(ctx context.Context, id string) (sandbox.Stats, error) {
	node, alloc, err := r.locate(ctx, id)
	if err != nil {
		return sandbox.Stats{}, err
	}
	return node.Stats(ctx, alloc)
}

// Output implements [sandbox.Runner].
func (r *Runner) Output(ctx context.Context, id string) ([]byte, error) {
	node, alloc, err := r.locate(ctx, id)
	if err != nil {
		return nil, err
	}
	return node.Output(ctx, alloc)
}

// locate finds a sandbox's agent and allocation. While it is watched, that takes no call to Nomad.
func (r *Runner) locate(ctx context.Context, id string) (agent.Client, string, error) {
	var alloc *api.AllocationListStub
	r.mu.Lock()
	known := r.current || !validID(id)
	if rec := r.sandboxes[id]; rec != nil && (rec.stopped || rec.ended) {
		known = true
	} else if rec != nil && rec.alloc != nil {
		alloc, known = rec.alloc, true
	}
	r.mu.Unlock()

	if !known {
		allocs, _, err := r.nomad.Jobs().Allocations(r.jobID(id), true, query(ctx))
		if err != nil {
			return agent.Client{}, "", fmt.Errorf("asking Nomad where sandbox %s is: %w", id, err)
		}
		if len(allocs) > 0 {
			alloc = slices.MinFunc(allocs, byAge)
		}
	}
	if alloc == nil {
		return agent.Client{}, "", sandbox.ErrNotRunning
	}
	n, err := r.nodeByID(ctx, alloc.NodeID)
	return n.agent, alloc.ID, err
}

func byAge(a, b *api.AllocationListStub) int { return cmp.Compare(a.CreateIndex, b.CreateIndex) }
