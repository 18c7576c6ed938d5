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

// reap stops a running sandbox when its time is up, and returns when it stops.
func (s *Sandbox) reap() {
	for s.ctx.Err() == nil {
		left := time.Until(s.idleAt())
		if left <= 0 {
			s.beginStop(Idle.because(fmt.Sprintf("It was not used for %v.", s.IdleTimeout())))
		}
		select {
		case <-time.After(left):
		case <-s.activity.reported:
		case <-s.ctx.Done():
		}
	}
}
