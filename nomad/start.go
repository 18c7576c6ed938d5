package nomad

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// An attempt is a call of Start that has not returned.
type attempt struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// Start implements [sandbox.Runner]. It lasts as long as a pull of the image does.
func (r *Runner) Start(ctx context.Context, spec sandbox.Spec) error {
	if !sandbox.ValidID(spec.ID) {
		return sandbox.Fail(sandbox.StartFailed, "The sandbox id %q is not made of lower-case letters and digits.", spec.ID)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rec, err := r.beginStart(ctx, spec, cancel)
	if rec == nil {
		return err
	}
	index, err := r.submit(ctx, spec, rec)

	r.mu.Lock()
	defer r.mu.Unlock()
	close(rec.starting.done)
	rec.starting = nil
	rec.jobIndex = max(rec.jobIndex, index)
	if err != nil && rec.jobIndex == 0 && !rec.stopped {
		delete(r.sandboxes, spec.ID)
	}
	return err
}

// beginStart claims an id, after any other Start of it. The record is nil if there is nothing to do.
func (r *Runner) beginStart(ctx context.Context, spec sandbox.Spec, cancel context.CancelFunc) (*record, error) {
	for {
		r.mu.Lock()
		rec := r.record(spec.ID)
		rec.submitted = cmp.Or(rec.submitted, &submission{spec: spec})
		other := rec.starting
		switch {
		case other != nil:
		case rec.stopped:
			r.mu.Unlock()
			return nil, sandbox.Fail(sandbox.StartFailed, "The sandbox %s has been stopped, and an id is never used twice.", spec.ID)
		case rec.jobIndex != 0:
			r.mu.Unlock()
			return nil, nil
		default:
			rec.starting = &attempt{cancel: cancel, done: make(chan struct{})}
			r.mu.Unlock()
			return rec, nil
		}
		r.mu.Unlock()
		if err := other.wait(ctx); err != nil {
			return nil, err
		}
	}
}

func (a *attempt) wait(ctx context.Context) error {
	select {
	case <-a.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// submit returns the index at which Nomad stored the job.
func (r *Runner) submit(ctx context.Context, spec sandbox.Spec, rec *record) (uint64, error) {
	jobID := r.jobID(spec.ID)
	p, err := r.place(ctx, spec, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if rec.status.Phase == "" {
			r.publish(rec, sandbox.Status{Phase: sandbox.Pulling})
		}
	})
	if isHopeless(err) {
		// An earlier run of the hub may have started it, when the cluster was different.
		if index, lookupErr := r.jobIndex(ctx, jobID); !isNotFound(lookupErr) {
			return index, lookupErr
		}
	}
	if err != nil {
		return 0, err
	}

	r.mu.Lock()
	rec.imageID = cmp.Or(rec.imageID, p.imageID) // before any event can tell of the job
	r.mu.Unlock()

	// Not to be cut short: a job that arrived after the Stop that cancelled it would leak.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	onlyIfNew := &api.RegisterOptions{EnforceIndex: true, ModifyIndex: 0}
	resp, _, err := r.nomad.Jobs().RegisterOpts(buildJob(jobID, spec, p), onlyIfNew, write(ctx))
	switch {
	case err == nil:
		r.mu.Lock()
		defer r.mu.Unlock()
		rec.submitted = &submission{spec: spec, nodeIDs: p.nodeIDs}
		return resp.JobModifyIndex, nil
	case strings.Contains(err.Error(), api.RegisterEnforceIndexErrPrefix):
		return r.jobIndex(ctx, jobID)
	default:
		return 0, fmt.Errorf("submitting the job to Nomad: %w", err)
	}
}

func (r *Runner) jobIndex(ctx context.Context, jobID string) (uint64, error) {
	job, _, err := r.nomad.Jobs().Info(jobID, query(ctx))
	if err != nil {
		return 0, fmt.Errorf("reading Nomad's job %s: %w", jobID, err)
	}
	return *job.CreateIndex, nil
}
