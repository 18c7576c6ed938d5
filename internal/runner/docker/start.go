package docker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// Start implements [sandbox.Runner]. It lasts as long as a pull of the image does.
func (r *Runner) Start(ctx context.Context, spec sandbox.Spec) error {
	if !sandbox.ValidID(spec.ID) {
		return sandbox.Fail(sandbox.StartFailed, "The sandbox id %q is not made of lower-case letters and digits.", spec.ID)
	}
	r.mu.Lock()
	rec := r.record(spec.ID)
	exists := rec.accepted && !rec.stopped
	r.mu.Unlock()
	if exists {
		return nil
	}
	launch, err := r.prepare(ctx, spec, rec)
	if _, hopeless := errors.AsType[*sandbox.Failure](err); hopeless {
		// An earlier run of the hub may have started it, when the machine was different.
		if taken, errList := r.agent.List(ctx, r.prefix); errList != nil || slices.Contains(taken, spec.ID) {
			return errList
		}
	}
	if err == nil {
		err = r.joinLine(rec, launch)
	}
	if err != nil {
		r.forgetUnaccepted(rec)
		return err
	}
	r.serveLine(ctx) // or Watch does
	return nil
}

// prepare has the image and the environment made ready.
func (r *Runner) prepare(ctx context.Context, spec sandbox.Spec, rec *record) (*order, error) {
	demand, err := nodeapi.DemandOf(spec, &r.cfg.Runtimes)
	if err != nil {
		return nil, err
	}
	if _, err := r.agent.Room(ctx, r.prefix, demand); err != nil { // before a pull that would be in vain
		return nil, err
	}
	pulling := func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.publish(rec, sandbox.Status{Phase: sandbox.Pulling})
	}
	named := nodeapi.ImageRequest{Name: spec.Image}
	image, err := r.agent.PrepareImage(ctx, named)
	if failure, ok := errors.AsType[*sandbox.Failure](err); ok && failure.Cause == sandbox.NoImage {
		pulling()
		named.Pull = true
		image, err = r.agent.PrepareImage(ctx, named)
	}
	if err != nil {
		return nil, err
	} else if spec.Port != 0 && len(spec.Command) == 0 && len(image.Command) == 0 {
		return nil, sandbox.Fail(sandbox.StartFailed, "The image %q has no command. Give the profile's app one.", spec.Image)
	}
	spec.RuntimeClass, spec.Image = demand.Class, image.Ref // since the name may move on while the sandbox waits
	if spec.Limits.DiskBytes > 0 || image.HasVolumes {
		slow := time.AfterFunc(time.Second, pulling) // so that it holds up no other start
		_, err = r.agent.PrepareImage(ctx, nodeapi.ImageFor(spec))
		slow.Stop()
	}
	if err == nil && spec.Environment != nil {
		err = r.deliveries.Deliver(ctx, r.agent, spec.Environment)
	}
	return &order{nodeapi.Launch{Job: r.prefix + spec.ID, Spec: spec}, demand}, err
}

func (r *Runner) joinLine(rec *record, launch *order) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sandboxes[rec.id] != rec { // another Start of it has failed meanwhile
		rec = r.record(rec.id)
	}
	if rec.stopped {
		return sandbox.Fail(sandbox.StartFailed, "The sandbox %s has been stopped, and an id is never used twice.", rec.id)
	}
	if !rec.accepted {
		rec.accepted, rec.launch, r.line = true, launch, append(r.line, rec)
	}
	return nil
}

func (r *Runner) forgetUnaccepted(rec *record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sandboxes[rec.id] == rec && !rec.accepted && !rec.stopped {
		delete(r.sandboxes, rec.id)
	}
}
