package nomad

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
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
	alloc, _, err := r.allocOf(ctx, id)
	if err != nil {
		return nil, err
	}
	n, err := r.nodeByID(ctx, alloc.NodeID)
	if n.lost || isNotFound(err) {
		return nil, sandbox.ErrNotRunning
	} else if err != nil {
		return nil, err
	}
	return n.agent.Output(ctx, alloc.ID)
}

// locate finds a running sandbox's agent and allocation.
func (r *Runner) locate(ctx context.Context, id string) (nodeapi.Client, string, error) {
	alloc, ended, err := r.allocOf(ctx, id)
	if err != nil {
		return nodeapi.Client{}, "", err
	} else if ended {
		return nodeapi.Client{}, "", sandbox.ErrNotRunning
	}
	n, err := r.nodeByID(ctx, alloc.NodeID)
	return n.agent, alloc.ID, err
}

// allocOf takes no call to Nomad while the sandbox is watched.
func (r *Runner) allocOf(ctx context.Context, id string) (alloc *api.AllocationListStub, ended bool, err error) {
	r.mu.Lock()
	known := r.current || !sandbox.ValidID(id)
	if rec := r.sandboxes[id]; rec != nil && rec.stopped {
		known = true
	} else if rec != nil && (rec.ended || rec.alloc != nil) {
		alloc, ended, known = rec.alloc, rec.ended, true
	}
	r.mu.Unlock()

	if !known {
		allocs, _, err := r.nomad.Jobs().Allocations(r.jobID(id), true, query(ctx))
		if err != nil {
			return nil, false, fmt.Errorf("asking Nomad where sandbox %s is: %w", id, err)
		}
		if len(allocs) > 0 {
			alloc = slices.MinFunc(allocs, byAge)
		}
	}
	if alloc == nil {
		return nil, false, sandbox.ErrNotRunning
	}
	return alloc, ended, nil
}

func byAge(a, b *api.AllocationListStub) int { return cmp.Compare(a.CreateIndex, b.CreateIndex) }
