package fleet

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// runLifecycle is a sandbox's whole life, from any state that a hub may find it in.
func (s *Sandbox) runLifecycle() {
	if status := s.Status(); status.Live() && status.State != api.StateRunning {
		s.bringUp()
	}
	if s.mayHoldCredential() {
		s.fleet.working.Go(s.keepRenewingCredential)
	}
	s.reap()
	if s.fleet.ctx.Err() == nil {
		s.tearDown()
	}
}

func (s *Sandbox) bringUp() {
	select {
	case <-s.admitted:
	case <-s.ctx.Done():
		return
	}
	admitted := time.Now()
	if left := jobsYieldFor - s.fleet.since(s.Status().CreatedAt); left > 0 {
		defer time.AfterFunc(left, s.fleet.recheckLine).Stop()
	}
	s.saveOrLog()
	if !s.submit() || !s.awaitReady() {
		return
	}
	if s.mayHoldCredential() || s.Use().Workspace != "" {
		s.yieldTurn()
	}
	if !s.restoreWorkspace() {
		return
	}
	s.renewCredential(false)
	s.Visited()
	s.updateWhileStarting(func(next *Status) {
		next.State, next.Lacking, next.StartedAt = api.StateRunning, "", s.fleet.now()
		next.ReservedAt = cmp.Or(next.ReservedAt, next.StartedAt)
	})
	s.fleet.recheckLine()
	s.saveOrLog()
	s.fleet.metrics.starts.Observe(time.Since(admitted).Seconds())
	s.fleet.Log.Info("sandbox is running", "sandbox", s.ID, "owner", s.Owner, "profile", s.Profile.Name,
		"took", s.fleet.since(s.Status().CreatedAt).Round(time.Millisecond))
}

// updateWhileStarting edits the status of a sandbox that is still on its way up.
func (s *Sandbox) updateWhileStarting(edit func(next *Status)) {
	s.update(func(next *Status) {
		if next.State == api.StateQueued || next.State == api.StateStarting {
			edit(next)
		}
	})
}

// updateWait edits what a sandbox is waiting for. One that has had its turn counts as
// queued while that is anything, and as starting otherwise.
func (s *Sandbox) updateWait(edit func(next *Status)) {
	f := s.fleet
	f.mu.Lock()
	defer f.mu.Unlock()
	before := s.Status().State
	s.updateWhileStarting(func(next *Status) {
		edit(next)
		next.State = api.StateQueued
		if isClosed(s.admitted) && next.Lacking == "" && next.Outage == "" {
			next.State = api.StateStarting
		}
	})
	if status := s.Status(); status.State != before {
		if status.Lacking != "" && !s.Pooled() {
			f.Log.Warn("a sandbox waits for room on the cluster", "sandbox", s.ID, "profile", s.Profile.Name, "lacking", status.Lacking)
		}
		f.admit()
	}
}

// submit hands the sandbox to the runner, waiting out the runner's outages.
func (s *Sandbox) submit() bool {
	return s.fleet.retry(s.ctx, "start a sandbox", func() error {
		err := s.fleet.Runner.Start(s.ctx, s.spec())
		if failure, hopeless := errors.AsType[*sandbox.Failure](err); hopeless {
			s.beginStop(s.reasonFor(failure))
		} else if err != nil {
			s.updateWait(func(next *Status) { next.Outage = err.Error() })
		} else {
			s.updateWait(func(next *Status) { next.Outage = "" })
		}
		return err
	})
}

// tearDown records the reason before it removes the sandbox, and the end after,
// so that a hub which dies in between finishes the job.
func (s *Sandbox) tearDown() {
	f := s.fleet
	f.recheckLine()
	s.saveOrLog()
	s.keepJobOutput()
	s.saveWorkspace()
	if !f.retry(f.ctx, "stop a sandbox", func() error { return f.Runner.Stop(f.ctx, s.ID) }) {
		return
	}
	if s.predecessorGone != nil { // or the seat that it inherited would be free too soon
		select {
		case <-s.predecessorGone:
		case <-f.ctx.Done():
			return
		}
	}
	s.update(func(next *Status) { next.State, next.EndedAt = api.StateEnded, f.now() })
	reason := s.Status().Reason
	f.metrics.ends.WithLabelValues(reason.Cause).Inc()
	f.Log.Info("sandbox has ended", "sandbox", s.ID, "owner", s.Owner, "cause", reason.Cause, "detail", reason.Detail)
	f.retry(f.ctx, "record a sandbox's end", s.save)

	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.live, s.ID)
	f.holdOrFreeSeat(s)
	close(s.gone)
	if s.Workshop() == "" {
		delete(f.latest, s.Owner)
	}
	if s.Pooled() {
		f.leavePool(s)
	}
	f.admit()
}

// retry reports whether try succeeded before ctx ended.
func (f *Fleet) retry(ctx context.Context, what string, try func() error) bool {
	for pause := 100 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 5*time.Second) {
		err := try()
		if err == nil {
			return true
		}
		if ctx.Err() == nil {
			f.Log.Warn("could not "+what+"; will try again", "error", err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return false
}
