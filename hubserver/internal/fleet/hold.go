package fleet

import (
	"slices"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
)

// holdTime is how long a crash costs nobody their place in a full room.
const holdTime = 3 * time.Minute

// HoldsPlace reports whether the sandbox has crashed so lately that its successor need not wait for a seat.
func (s *Sandbox) HoldsPlace() bool { return s.holdLeft() > 0 }

func (s *Sandbox) holdLeft() time.Duration {
	switch status := s.Status(); {
	case status.Live() || status.Workshop == "" || status.StartedAt.IsZero() || !slices.Contains(Failures, status.Reason.Cause):
		return 0
	case status.State == api.StateStopping:
		return holdTime
	default:
		return holdTime - s.fleet.since(status.EndedAt)
	}
}

// holdOrFreeSeat needs f.mu, and a sandbox that has ended.
func (f *Fleet) holdOrFreeSeat(s *Sandbox) {
	if left := s.holdLeft(); s.seated && left > 0 && f.latest[s.Owner] == s {
		time.AfterFunc(left, func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			if f.freeSeat(s); f.ctx.Err() == nil {
				f.admit()
			}
		})
		return
	}
	f.freeSeat(s)
}

func (f *Fleet) freeSeat(s *Sandbox) {
	if s.seated {
		s.seated = false
		f.taken[s.Workshop()]--
	}
}
