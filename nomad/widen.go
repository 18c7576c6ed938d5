package nomad

import (
	"context"
	"slices"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/nomad/internal/agent"
)

// A submission is a job as this runner last gave it to Nomad.
type submission struct {
	spec      sandbox.Spec
	placement placement
	index     uint64
}

// widenBlocked opens to waiting sandboxes the nodes that have joined, come back
// or got the image since their jobs were made. Otherwise it asks nothing.
func (r *Runner) widenBlocked(ctx context.Context) {
	blocked := map[*record]submission{}
	r.mu.Lock()
	for _, rec := range r.sandboxes {
		if rec.status.Phase == sandbox.Blocked && rec.submitted != nil && !rec.stopped {
			blocked[rec] = *rec.submitted
		}
	}
	r.mu.Unlock()
	for rec, old := range blocked {
		wider, err := r.widen(ctx, old)
		if err != nil {
			r.log.Debug("offering more nodes to a waiting sandbox", "sandbox", rec.id, "error", err)
			continue
		}
		r.mu.Lock()
		rec.submitted = &wider
		r.mu.Unlock()
	}
}

func (r *Runner) widen(ctx context.Context, s submission) (submission, error) {
	ctx, cancel := context.WithTimeout(ctx, laggardTimeout)
	defer cancel()
	nodes, err := r.candidates(ctx, s.placement.demand)
	nodes = only(nodes, func(n node) bool { return !slices.Contains(s.placement.nodeIDs, n.id) })
	if len(nodes) == 0 {
		return s, err
	}
	found := r.askForImage(ctx, nodes, agent.ImageRequest{Name: s.spec.Image})
	r.pullInBackground(ctx, found, s.spec.Image)
	found = r.askForImage(ctx, nodes, derivation(s.spec, s.placement.imageID))
	// The job's orders hold the gateway's address already.
	found = slices.DeleteFunc(found, func(a imageAnswer) bool { return a.err == nil && a.image.Gateway != s.placement.image.Gateway })
	if _, nodes, err = found.agreed(); len(nodes) == 0 {
		return s, err
	}
	if nodes, err = r.withEnvironment(ctx, nodes, s.spec.Environment); err != nil {
		return s, err
	}
	s.placement.nodeIDs = slices.Concat(s.placement.nodeIDs, idsOf(nodes))

	// If it was placed meanwhile, Nomad changes it in place. If it was stopped, the index differs.
	unchanged := &api.RegisterOptions{EnforceIndex: true, ModifyIndex: s.index}
	resp, _, err := r.nomad.Jobs().RegisterOpts(buildJob(r.jobID(s.spec.ID), s.spec, s.placement), unchanged, write(context.WithoutCancel(ctx)))
	if err != nil {
		return s, err
	}
	s.index = resp.JobModifyIndex
	return s, nil
}
