package fleet

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

// defaultIdleTimeout outlasts lunch.
const defaultIdleTimeout = 90 * time.Minute

// IdleTimeout is the longer of the one that the sandbox started with and the
// one that its profile has now, so that an edit never ends a sandbox.
func (s *Sandbox) IdleTimeout() time.Duration {
	fallback := defaultIdleTimeout
	if s.Use().Kind == store.KernelKind {
		fallback = profile.KernelIdleTimeout
	}
	timeout := cmp.Or(s.Profile.IdleTimeout, fallback)
	if now, err := s.fleet.Catalog.Profile(s.Profile.Name); err == nil {
		timeout = max(timeout, cmp.Or(now.IdleTimeout, fallback))
	}
	return min(timeout, cmp.Or(time.Duration(s.activity.limit.Load()), timeout))
}

// idleAt is when the sandbox is stopped, if nothing more happens. Nobody could
// use it while the hub was down, so people get a moment to come back.
func (s *Sandbox) idleAt() time.Time {
	timeout := s.IdleTimeout()
	at, earliest := s.activity.latest().Add(timeout), s.fleet.openedAt.Add(min(timeout, 2*activitySaveInterval))
	if at.Before(earliest) {
		return earliest
	}
	return at
}

// IdleAt returns when the sandbox is stopped unless it is used, by the wall clock.
func (s *Sandbox) IdleAt() time.Time { return shift(s.idleAt(), s.fleet.wallClockOffset()) }

// EndsAt returns when the sandbox ends whatever it is doing: after its lifetime,
// or with its workshop. It is the zero time if there is no such end.
func (s *Sandbox) EndsAt() time.Time {
	at := shift(s.lifetimeEnd(), s.fleet.wallClockOffset())
	if w, err := s.fleet.Catalog.Workshop(s.Workshop()); err == nil && w.ClosesAt != nil && (at.IsZero() || w.ClosesAt.Before(at)) {
		return *w.ClosesAt
	}
	return at
}

// endless is the Lifetime of a sandbox whose profile has lost its limit.
const endless = time.Duration(math.MaxInt64)

// lengthenLife follows an edit only if it is for longer, so that none ends a sandbox.
func (s *Sandbox) lengthenLife() {
	now, err := s.fleet.Catalog.Profile(s.Profile.Name)
	if err != nil || s.Profile.MaxLifetime == 0 || !s.Status().Live() {
		return
	}
	if longer := cmp.Or(now.MaxLifetime, endless); longer > max(s.Profile.MaxLifetime, s.Use().Lifetime) {
		s.update(func(next *Status) { next.Use.Lifetime = longer })
		s.saveOrLog()
	}
}

// lifetime is zero if there is no limit.
func (s *Sandbox) lifetime() (time.Duration, *api.Reason) {
	most := max(s.Profile.MaxLifetime, s.Use().Lifetime)
	if most == endless {
		most = 0
	}
	if limit := s.Use().Limit; limit > 0 && limit <= cmp.Or(most, limit) {
		return limit, Overran.because(fmt.Sprintf("It reached its time limit (max_runtime) of %gs.", limit.Seconds()))
	}
	return most, Lifetime.because(fmt.Sprintf("It reached its max_lifetime of %v.", most))
}

func (s *Sandbox) lifetimeEnd() time.Time {
	started := s.Status().StartedAt
	if limit, _ := s.lifetime(); limit > 0 && !started.IsZero() {
		return started.Add(limit)
	}
	return time.Time{}
}

// reap stops a running sandbox when its time is up, and returns when it stops.
func (s *Sandbox) reap() {
	s.lengthenLife() // the config file may have been edited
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
	end, until := s.lifetimeEnd(), func(at time.Time) time.Duration { return at.Sub(s.fleet.now()) }
	if !end.IsZero() && until(end) <= 0 {
		_, reason := s.lifetime()
		s.beginStop(reason)
		return 0
	}
	if until(s.idleAt()) <= 0 && s.inUse() {
		s.Visited()
	}
	left := until(s.idleAt())
	if left <= 0 {
		s.beginStop(Idle.because(fmt.Sprintf("It was not used for %v.", s.IdleTimeout())))
	}
	if !end.IsZero() {
		return min(left, until(end))
	}
	return left
}

// inUse is asked before a sandbox is stopped as idle.
func (s *Sandbox) inUse() bool {
	switch s.Use().Kind {
	case store.SeatKind:
		return s.hasBusyKernel()
	case store.KernelKind:
		busy := s.activity.busy.Load()
		return busy != nil && (*busy)()
	}
	return true // it has a time limit instead
}
