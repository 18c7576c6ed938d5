package docker

import (
	"context"
	"slices"
	"time"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A record is what the runner knows of one sandbox. Runner.mu guards it.
type record struct {
	id       string
	accepted bool           // Start has succeeded, or the agent has told of it
	launch   *order         // kept until it has run, in case the agent must be asked again
	status   sandbox.Status // as last reported
	stopped  bool
}

func (r *Runner) record(id string) *record {
	if r.sandboxes[id] == nil {
		r.sandboxes[id] = &record{id: id}
	}
	return r.sandboxes[id]
}

var phases = []sandbox.Phase{"", sandbox.Pulling, sandbox.Blocked, sandbox.Starting, sandbox.Running, sandbox.Ended}

// publish never goes back from Running, though an agent that restarts takes a moment to see that again.
func (r *Runner) publish(rec *record, status sandbox.Status) {
	status.ID = rec.id
	was, now := slices.Index(phases, rec.status.Phase), slices.Index(phases, status.Phase)
	if rec.stopped || status == rec.status || rec.status.Phase == sandbox.Ended || now < was && (rec.status.Phase == sandbox.Running || status.Phase == sandbox.Pulling) {
		return
	}
	if rec.status = status; status.Phase == sandbox.Running || status.Phase == sandbox.Ended {
		r.leaveLine(rec)
		rec.launch = nil
	}
	for report := range r.watchers {
		(*report)(status)
	}
}

// Watch implements [sandbox.Runner]. The line moves only while somebody watches.
func (r *Runner) Watch(ctx context.Context, report func(sandbox.Status)) {
	r.mu.Lock()
	r.watchers[&report] = true
	for _, rec := range r.sandboxes {
		if rec.status.Phase != "" && !rec.stopped {
			report(rec.status)
		}
	}
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.watchers, &report)
	}()

	var logged string
	for ; ctx.Err() == nil; awaitRetry(ctx) {
		if err := r.follow(ctx); ctx.Err() == nil && err.Error() != logged {
			logged = err.Error()
			r.log.Warn("cannot follow the sandboxes; will try again", "error", err)
		}
	}
}

func awaitRetry(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(100 * time.Millisecond):
	}
}

// follow returns when the stream breaks.
func (r *Runner) follow(ctx context.Context) error {
	streaming, hangUp := context.WithCancel(ctx)
	defer hangUp()
	var updates *nodeapi.Updates
	// In turn, so that the first update has every sandbox that the agent has taken.
	err := r.inTurn(ctx, func() (err error) {
		defer time.AfterFunc(turnTimeout, hangUp).Stop()
		if updates, err = r.agent.Watch(streaming, r.prefix); err != nil {
			return err
		}
		first, err := updates.Next()
		if err == nil {
			r.noteMissing(first.Statuses)
			r.apply(first.Statuses)
		}
		return err
	})
	for err == nil {
		r.serveLine(ctx)
		var update nodeapi.Update
		update, err = updates.Next()
		r.apply(update.Statuses)
	}
	return err
}

func (r *Runner) apply(statuses []sandbox.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, status := range statuses {
		rec := r.record(status.ID)
		rec.accepted = true
		r.leaveLine(rec)
		r.publish(rec, status)
	}
}

// noteMissing deals with the sandboxes that an earlier agent took, and this one has not.
func (r *Runner) noteMissing(all []sandbox.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	present := map[string]bool{}
	for _, status := range all {
		present[status.ID] = true
	}
	for id, rec := range r.sandboxes {
		switch {
		case present[id] || !rec.accepted || slices.Contains(r.line, rec):
		case rec.launch != nil: // it had no container yet
			r.line = slices.Insert(r.line, 0, rec)
		default:
			lost := sandbox.Fail(sandbox.Lost, "The sandbox's container was removed while the node agent was away.")
			r.publish(rec, sandbox.Status{Phase: sandbox.Ended, Node: rec.status.Node, ImageID: rec.status.ImageID, Failure: lost})
		}
	}
}
