package nomad

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/hashicorp/nomad/api"
)

// A snapshot is what Nomad holds for one hub.
type snapshot struct {
	nodes        []node
	jobs         []*api.JobListStub
	jobsIndex    uint64
	allocs       []*api.AllocationListStub // but for replacements
	replacements []*api.AllocationListStub
	evals        []*api.Evaluation
}

// resync catches up with whatever happened while no stream was open. It returns
// the index at which the jobs were listed.
func (r *Runner) resync(ctx context.Context) (uint64, error) {
	s, err := r.fetchSnapshot(ctx)
	if err == nil {
		err = r.barRevoked(ctx, s)
	}
	if err != nil {
		return 0, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	clear(r.nodes)
	for _, n := range s.nodes {
		r.sawNode(n)
	}
	wanted := map[string]bool{}
	for _, job := range s.jobs {
		r.sawJob(job.ID, job.CreateIndex, job.Meta[metaImageID])
		wanted[job.ID] = !job.Stop
	}
	// In this order, so that the most telling reason for an end is the one that counts.
	slices.SortFunc(s.allocs, byAge)
	for _, alloc := range s.allocs {
		r.sawAlloc(alloc)
	}
	for _, alloc := range s.replacements {
		r.sawReplacement(alloc.JobID)
	}
	for id, rec := range r.sandboxes {
		if rec.jobIndex != 0 && rec.jobIndex <= s.jobsIndex && !wanted[r.jobID(id)] {
			r.sawJobStopped(r.jobID(id))
		}
	}
	for _, eval := range s.evals {
		r.sawEval(eval)
	}
	r.current = true
	return s.jobsIndex, nil
}

func (r *Runner) fetchSnapshot(ctx context.Context) (s snapshot, err error) {
	if s.nodes, err = r.fetchNodes(ctx); err != nil {
		return s, err
	}
	if s.jobs, s.jobsIndex, err = r.listJobs(ctx); err != nil {
		return s, err
	}
	ours := func(condition string) *api.QueryOptions {
		filter := fmt.Sprintf("JobID matches %q and %s", "^"+regexp.QuoteMeta(r.prefix), condition)
		return (&api.QueryOptions{Filter: filter}).WithContext(ctx)
	}
	if s.allocs, _, err = r.nomad.Allocations().List(ours(`PreviousAllocation == ""`)); err != nil {
		return s, fmt.Errorf("listing Nomad's allocations: %w", err)
	}
	if s.replacements, _, err = r.nomad.Allocations().List(ours(`PreviousAllocation != ""`)); err != nil {
		return s, fmt.Errorf("listing Nomad's allocations: %w", err)
	}
	// Newest first, and only those that left their job waiting.
	unplaced := ours(`FailedTGAllocs is not empty`)
	unplaced.Reverse = true
	if s.evals, _, err = r.nomad.Evaluations().List(unplaced); err != nil {
		return s, fmt.Errorf("listing Nomad's evaluations: %w", err)
	}
	return s, nil
}
