package fleet

import (
	"slices"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/profile"
)

// Provide finds a sandbox for a new seat, which takes its owner's name: one
// from the warm pool if nobody is overtaken by that, or else a new one.
func (f *Fleet) Provide(workshop string, p *profile.Profile) (*Sandbox, error) {
	s := f.claim(workshop, p)
	if s == nil {
		return f.Start(newOwner(), workshop, p)
	}
	// Before anybody hears of it, or the next hub would hand it out again.
	if err := s.save(); err != nil {
		f.Release(s.Owner, Stopped, "Its claim could not be recorded.")
		return nil, err
	}
	f.metrics.claims.Inc()
	return s, nil
}

func (f *Fleet) claim(workshop string, p *profile.Profile) *Sandbox {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.pool) == 0 || !f.hasSeat(workshop) {
		return nil
	}
	s := f.member(p, api.StateRunning)
	if s == nil {
		s = f.member(p, api.StateStarting)
	}
	if s == nil || f.lastSeatsAreSpokenFor(workshop) {
		return nil
	}
	f.pool = slices.DeleteFunc(f.pool, func(other *Sandbox) bool { return other == s })
	f.taken[""]--
	f.taken[workshop]++
	s.Visited()
	s.update(func(next *Status) {
		next.Workshop = workshop
		if next.State == api.StateRunning {
			next.StartedAt = time.Now().UTC()
		}
	})
	signal(s.activity.changed)
	signal(f.poolChange)
	return s
}

func (f *Fleet) member(p *profile.Profile, state api.State) *Sandbox {
	for _, s := range f.pool {
		if s.Status().State == state && f.fresh(s, p) {
			return s
		}
	}
	return nil
}

func (f *Fleet) fresh(s *Sandbox, p *profile.Profile) bool {
	return s.Profile.Name == p.Name && s.Profile.Version == p.Version && f.newerImage(s) == ""
}

// lastSeatsAreSpokenFor reports whether those in line will take every free seat.
func (f *Fleet) lastSeatsAreSpokenFor(workshop string) bool {
	w, err := f.Catalog.Workshop(workshop)
	if err != nil || w.Seats == nil {
		return false
	}
	wanted := f.taken[workshop]
	for _, s := range f.line {
		if !s.seated && s.Workshop() == workshop {
			wanted++
		}
	}
	return wanted >= int(*w.Seats)
}

// leavePool forgets a member that has ended. After a failure, the pool waits
// longer each time before it tries that version again.
func (f *Fleet) leavePool(s *Sandbox) {
	f.pool = slices.DeleteFunc(f.pool, func(other *Sandbox) bool { return other == s })
	delete(f.latest, s.Owner)
	if s.Status().Reason.Cause == string(Surplus) {
		f.poolGaveWay = time.Now()
		return
	}
	last := f.poolRetries[s.Profile.Version]
	if time.Since(last.at) > longestPoolPause {
		last.pause = 0
	}
	if !time.Now().Before(last.at) {
		pause := min(max(2*last.pause, time.Second), longestPoolPause)
		f.poolRetries[s.Profile.Version] = poolRetry{at: time.Now().Add(pause), pause: pause}
	}
}

type poolRetry struct {
	at    time.Time
	pause time.Duration
}

const longestPoolPause = 5 * time.Minute
