package fleet

import (
	"slices"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

// Provide finds a sandbox for a new seat, which takes its owner's name: one
// from the warm pool if nobody is overtaken by that, or else a new one.
func (f *Fleet) Provide(workshop string, p *profile.Profile) (*Sandbox, error) {
	s, err := f.claimOrStart(store.Sandbox{Workshop: workshop}, p)
	if err == nil && s.Status().State == api.StateRunning {
		s.renewCredential(false)
	}
	return s, err
}

// ProvideKernel finds a kernel: from the warm pool, if that has one with the
// same environment and it is to have no workspace. It waits for nothing outside
// the hub: AwaitRunning brings the credential.
func (f *Fleet) ProvideKernel(use store.Use, p *profile.Profile) (*Sandbox, error) {
	use.Kind = store.KernelKind
	if use.Workspace != "" {
		return f.StartFor(NewOwner(use.Kind), use, p)
	}
	return f.claimOrStart(store.Sandbox{Use: use}, p)
}

func (f *Fleet) claimOrStart(wanted store.Sandbox, p *profile.Profile) (*Sandbox, error) {
	if err := f.Store.CheckRoom(); err != nil {
		return nil, err
	}
	s := f.claim(wanted.Workshop, wanted.Use, p)
	if s == nil {
		wanted.Owner = NewOwner(wanted.Use.Kind)
		return f.start(wanted, p)
	}
	// Before anybody hears of it, or the next hub would hand it out again.
	if err := s.save(); err != nil {
		f.Release(s.Owner, Stopped, "Its claim could not be recorded.")
		return nil, err
	}
	f.metrics.claims.Inc()
	return s, nil
}

func (f *Fleet) claim(workshop string, use store.Use, p *profile.Profile) *Sandbox {
	f.mu.Lock()
	defer f.mu.Unlock()
	if use.Kind == store.KernelKind {
		f.noteUse(p, use)
	}
	if len(f.pool) == 0 || f.seatsLeft(workshop) <= 0 {
		return nil
	}
	s := f.findPoolMember(p, use, api.StateRunning)
	if s == nil {
		s = f.findPoolMember(p, use, api.StateStarting)
	}
	if s == nil || f.lineTakesAllFreeSeats(workshop) {
		return nil
	}
	f.pool = slices.DeleteFunc(f.pool, func(other *Sandbox) bool { return other == s })
	f.taken[""]--
	f.taken[workshop]++
	s.Visited()
	s.update(func(next *Status) {
		next.Workshop, next.Use, next.ClaimedAt = workshop, use, f.now()
		if next.State == api.StateRunning {
			next.StartedAt = f.now()
		}
	})
	signal(s.activity.changed)
	signal(f.poolChange)
	return s
}

func (f *Fleet) findPoolMember(p *profile.Profile, use store.Use, state api.State) *Sandbox {
	for _, s := range f.pool {
		if s.Status().State == state && f.isCurrentFor(s, p, use) {
			return s
		}
	}
	return nil
}

func (f *Fleet) isCurrentFor(s *Sandbox, p *profile.Profile, use store.Use) bool {
	return s.Profile.Name == p.Name && s.poolKey() == keyOf(p, use) && f.newerImage(s) == ""
}

// lineTakesAllFreeSeats reports whether those in line will take every free seat.
func (f *Fleet) lineTakesAllFreeSeats(workshop string) bool {
	left := f.seatsLeft(workshop)
	for _, s := range f.line {
		if !s.seated && s.Workshop() == workshop {
			left--
		}
	}
	return left <= 0
}

// leavePool forgets a member that has ended. After a failure, the pool waits
// longer each time before it tries that kind again.
func (f *Fleet) leavePool(s *Sandbox) {
	f.pool = slices.DeleteFunc(f.pool, func(other *Sandbox) bool { return other == s })
	if s.Status().Reason.Cause == string(Surplus) {
		f.poolGaveWay = time.Now()
		return
	}
	last := f.poolRetries[s.poolKey()]
	if time.Since(last.at) > longestPoolPause {
		last.pause = 0
	}
	if !time.Now().Before(last.at) {
		pause := min(max(2*last.pause, time.Second), longestPoolPause)
		f.poolRetries[s.poolKey()] = poolRetry{at: time.Now().Add(pause), pause: pause}
	}
}

type poolRetry struct {
	at    time.Time
	pause time.Duration
}

const longestPoolPause = 5 * time.Minute
