package fleet

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sandhub/sandhub/internal/profile"
)

// defaultIdleTimeout outlasts lunch.
const defaultIdleTimeout = 90 * time.Minute

// IdleTimeout is the longer of the one that the sandbox started with and the
// one that its profile has now, so that an edit never ends a sandbox.
func (s *Sandbox) IdleTimeout() time.Duration {
	of := func(p *profile.Profile) time.Duration { return cmp.Or(p.IdleTimeout, defaultIdleTimeout) }
	if now, err := s.fleet.Catalog.Profile(s.Profile.Name); err == nil {
		return max(of(s.Profile), of(now))
	}
	return of(s.Profile)
}

// idleAt is when the sandbox is stopped, if nothing more happens. Nobody could
// use it while the hub was down, so people get a moment to come back.
func (s *Sandbox) idleAt() time.Time {
	timeout := s.IdleTimeout()
	at, earliest := s.ActiveAt().Add(timeout), s.fleet.opened.Add(min(timeout, 2*activitySaveInterval))
	if at.Before(earliest) {
		return earliest
	}
	return at
}

// EndsAt returns when the sandbox ends whatever it is doing: after its lifetime,
// or with its workshop. It is the zero time if there is no such end.
func (s *Sandbox) EndsAt() time.Time {
	at := s.lifetimeEnd()
	if w, err := s.fleet.Catalog.Workshop(s.Workshop()); err == nil && w.ClosesAt != nil && (at.IsZero() || w.ClosesAt.Before(at)) {
		return *w.ClosesAt
	}
	return at
}

func (s *Sandbox) lifetimeEnd() time.Time {
	started := s.Status().StartedAt
	if s.Profile.MaxLifetime == 0 || started.IsZero() {
		return time.Time{}
	}
	return started.Add(s.Profile.MaxLifetime)
}

// reap stops a running sandbox when its time is up, and returns when it stops.
func (s *Sandbox) reap() {
	for s.ctx.Err() == nil {
		var due <-chan time.Time
		if !s.Pooled() {
			due = time.After(s.checkTime())
		}
		select {
		case <-due:
		case <-s.activity.changed:
		case <-s.ctx.Done():
		}
	}
}

// checkTime returns how long the sandbox may run before it is checked again.
func (s *Sandbox) checkTime() time.Duration {
	end := s.lifetimeEnd()
	if !end.IsZero() && time.Until(end) <= 0 {
		s.beginStop(Lifetime.because(fmt.Sprintf("It reached its max_lifetime of %v.", s.Profile.MaxLifetime)))
		return 0
	}
	if time.Until(s.idleAt()) <= 0 && s.hasBusyKernel() {
		s.Visited()
	}
	left := time.Until(s.idleAt())
	if left <= 0 {
		s.beginStop(Idle.because(fmt.Sprintf("It was not used for %v.", s.IdleTimeout())))
	}
	if !end.IsZero() {
		return min(left, time.Until(end))
	}
	return left
}
