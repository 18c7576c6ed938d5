package nomad

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// tombstoneLife is how long a stopped sandbox is remembered, so that late events do not revive it.
const tombstoneLife = 5 * time.Minute

// longestStart is how long a busy node may take over making a container.
const longestStart = time.Minute

// Stop implements [sandbox.Runner].
func (r *Runner) Stop(ctx context.Context, id string) error {
	if !sandbox.ValidID(id) {
		return nil
	}
	r.mu.Lock()
	rec := r.record(id)
	rec.stopped = true
	starting, alloc := rec.starting, rec.alloc
	r.mu.Unlock()
	if starting != nil {
		starting.cancel()
		if err := starting.wait(ctx); err != nil {
			return err
		}
	}
	if err := r.purge(ctx, r.jobID(id), alloc); err != nil {
		return err
	}
	time.AfterFunc(tombstoneLife, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.sandboxes, id)
	})
	return nil
}

// purge deletes the job last: its allocations go with it, and they are the only
// trail to the containers if the hub dies half-way.
func (r *Runner) purge(ctx context.Context, jobID string, seen *api.AllocationListStub) error {
	if _, _, err := r.nomad.Jobs().Deregister(jobID, false, write(ctx)); err != nil && !isNotFound(err) {
		return fmt.Errorf("stopping Nomad's job %s: %w", jobID, err)
	}
	allocs, _, err := r.nomad.Jobs().Allocations(jobID, true, query(ctx))
	if err != nil {
		return fmt.Errorf("listing the allocations of Nomad's job %s: %w", jobID, err)
	}
	if len(allocs) == 0 && seen != nil { // someone else purged it
		allocs = append(allocs, seen)
	}
	for _, alloc := range allocs {
		if err := r.removeContainer(ctx, alloc); err != nil {
			return err
		}
	}
	if _, _, err := r.nomad.Jobs().Deregister(jobID, true, write(ctx)); err != nil && !isNotFound(err) {
		return fmt.Errorf("purging Nomad's job %s: %w", jobID, err)
	}
	return nil
}

// removeContainer does not leave it to Nomad, which is slower, and which loses
// track of containers when Docker restarts.
func (r *Runner) removeContainer(ctx context.Context, alloc *api.AllocationListStub) error {
	if r.revocation(alloc.NodeName) != nil {
		return nil
	}
	n, err := r.nodeByID(ctx, alloc.NodeID)
	if isNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if n.lost {
		err = errors.New("Nomad has lost the node")
	} else if err = removeThroughAgent(ctx, n, alloc.ID); err == nil {
		if alloc.ClientStatus == api.AllocClientStatusPending {
			// Nomad may yet make the container, and an agent that restarts forgets to look out for it.
			r.leftovers.Store(leftover{n.id, alloc.ID}, time.Now().Add(longestStart))
		}
		return nil
	}
	over := alloc.ClientStatus == api.AllocClientStatusComplete || alloc.ClientStatus == api.AllocClientStatusFailed || alloc.ClientStatus == api.AllocClientStatusLost
	if ctx.Err() == nil && (over || !n.up) {
		r.log.Warn("a stopped sandbox's files stay until its node agent is back", "node", n.name, "error", err)
		r.leftovers.Store(leftover{n.id, alloc.ID}, time.Time{})
		return nil
	}
	return fmt.Errorf("removing the sandbox from node %s: %w", n.name, err)
}

func removeThroughAgent(ctx context.Context, n node, alloc string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return n.agent.Remove(ctx, alloc)
}

// A leftover is a stopped sandbox's container, on a node that could not be reached
// or that was still starting it.
type leftover struct{ nodeID, alloc string }

// removeLeftovers is the quick way. If the hub restarts first, Nomad kills the
// container when its node returns, and the agent deletes it later.
func (r *Runner) removeLeftovers(ctx context.Context) {
	unreachable := map[string]bool{}
	for key, value := range r.leftovers.Range {
		left, _ := key.(leftover)
		until, _ := value.(time.Time)
		r.mu.Lock()
		n, known := r.nodes[left.nodeID]
		current := r.current
		r.mu.Unlock()
		switch {
		case !known && current:
			r.leftovers.Delete(key)
		case !n.up || unreachable[n.id]:
		case removeThroughAgent(ctx, n, left.alloc) == nil:
			if time.Now().After(until) {
				r.leftovers.Delete(key)
			}
		default:
			unreachable[n.id] = true
		}
	}
}
