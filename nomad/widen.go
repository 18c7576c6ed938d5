package nomad

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/node/orders"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A submission is a sandbox that Nomad has a job for.
type submission struct {
	spec    sandbox.Spec
	nodeIDs []string // that are known to be open to it; none if an earlier run of the hub made the job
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
	for rec, s := range blocked {
		if err := r.widen(ctx, &s); err != nil {
			r.log.Debug("offering more nodes to a waiting sandbox", "sandbox", rec.id, "error", err)
		}
		r.mu.Lock()
		rec.submitted = &s
		r.mu.Unlock()
	}
}

// widen edits the job as Nomad has it, so that it changes nothing else.
func (r *Runner) widen(ctx context.Context, s *submission) error {
	ctx, cancel := context.WithTimeout(ctx, laggardTimeout)
	defer cancel()
	d, err := r.demandOf(s.spec)
	if err != nil {
		return err
	}
	nodes, err := r.candidates(ctx, d)
	closed := func(n node) bool { return !slices.Contains(s.nodeIDs, n.id) }
	if nodes = only(nodes, closed); len(nodes) == 0 {
		return err
	}
	job, _, err := r.nomad.Jobs().Info(r.jobID(s.spec.ID), query(ctx))
	if err != nil {
		return err
	}
	at := slices.IndexFunc(job.Constraints, func(c *api.Constraint) bool { return c.LTarget == nodeIDTarget })
	given, err := orders.Find([]string{orders.Variable + "=" + job.TaskGroups[0].Tasks[0].Env[orders.Variable]})
	if at < 0 || err != nil {
		return errors.Join(errors.New("the job is not as the hub made it"), err)
	}
	s.nodeIDs = strings.Split(job.Constraints[at].RTarget, ",")
	if nodes = only(nodes, closed); len(nodes) == 0 {
		return nil
	}
	found := r.askForImage(ctx, nodes, nodeapi.ImageRequest{Name: s.spec.Image})
	r.pullInBackground(ctx, found, s.spec.Image)
	found = r.askForImage(ctx, nodes, derivation(s.spec, job.Meta[metaImageID]))
	// The job's orders hold the gateway's address already.
	found = slices.DeleteFunc(found, func(a imageAnswer) bool { return a.err == nil && a.image.Gateway != given.Resolver })
	if _, nodes, err = found.agreed(); len(nodes) == 0 {
		return err
	}
	if nodes, err = r.withEnvironment(ctx, nodes, s.spec.Environment); err != nil {
		return err
	}
	wider := slices.Concat(s.nodeIDs, idsOf(nodes))
	job.Constraints[at].RTarget = strings.Join(wider, ",")

	// If it was placed meanwhile, Nomad changes it in place. If it was stopped, the index differs.
	unchanged := &api.RegisterOptions{EnforceIndex: true, ModifyIndex: *job.JobModifyIndex}
	if _, _, err := r.nomad.Jobs().RegisterOpts(job, unchanged, write(context.WithoutCancel(ctx))); err != nil {
		return err
	}
	s.nodeIDs = wider
	return nil
}
