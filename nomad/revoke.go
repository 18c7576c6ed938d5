package nomad

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// revocation is nil unless the node of that name is revoked. A name is enough:
// under any other, the node's certificate is refused.
func (r *Runner) revocation(name string) *sandbox.Failure {
	if !slices.Contains(r.cfg.RevokedNodes, name) {
		return nil
	}
	return sandbox.Fail(sandbox.NodeDrained, "The sandbox's node, %s, was revoked.", name)
}

// revokedNode takes nothing from what the node says of itself, so it is never fit or up.
func revokedNode(n *api.Node, why *sandbox.Failure) node {
	return node{id: n.ID, name: n.Name, index: n.ModifyIndex, revoked: true, agent: nodeapi.Client{NodeID: n.ID, Barred: why}}
}

// barRevoked closes revoked nodes to the jobs that were waiting for room before
// the revocation. It must come before the sandboxes there are ended, which makes room.
func (r *Runner) barRevoked(ctx context.Context, s snapshot) error {
	revoked := idsOf(only(s.nodes, func(n node) bool { return n.revoked }))
	if len(revoked) == 0 {
		return nil
	}
	placed := map[string]bool{}
	for _, alloc := range s.allocs {
		placed[alloc.JobID] = true
	}
	for _, job := range s.jobs {
		if _, ours := r.sandboxID(job.ID); !ours || job.Stop || placed[job.ID] {
			continue
		}
		if err := r.bar(ctx, job.ID, revoked); err != nil && !isNotFound(err) {
			return fmt.Errorf("keeping Nomad's job %s off revoked nodes: %w", job.ID, err)
		}
	}
	return nil
}

func (r *Runner) bar(ctx context.Context, jobID string, nodeIDs []string) error {
	job, _, err := r.nomad.Jobs().Info(jobID, query(ctx))
	if err != nil {
		return err
	}
	had := len(job.Constraints)
	for _, id := range nodeIDs {
		elsewhere := api.NewConstraint(nodeIDTarget, "!=", id)
		if !slices.ContainsFunc(job.Constraints, func(c *api.Constraint) bool { return *c == *elsewhere }) {
			job.Constrain(elsewhere)
		}
	}
	if len(job.Constraints) == had {
		return nil
	}
	unchanged := &api.RegisterOptions{EnforceIndex: true, ModifyIndex: *job.JobModifyIndex}
	_, _, err = r.nomad.Jobs().RegisterOpts(job, unchanged, write(ctx))
	return err
}
