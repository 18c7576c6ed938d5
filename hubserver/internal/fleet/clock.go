package fleet

import (
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/store"
)

// now is the time by which sandboxes live: the wall clock as it was when the fleet
// opened, plus what has passed since. Setting the machine's clock does not move it.
func (f *Fleet) now() time.Time { return f.openedAt.Add(time.Since(f.opened)) }

// wallClockOffset is how far the wall clock has been set since the fleet opened.
func (f *Fleet) wallClockOffset() time.Duration { return f.WallClock().Sub(f.now()).Round(time.Second) }

func shift(at time.Time, by time.Duration) time.Time {
	if at.IsZero() {
		return at
	}
	return at.Add(by)
}

// Record returns what the sandbox is now, with its times as the wall clock has them.
func (s *Sandbox) Record() store.Sandbox {
	record, step := s.Status().Sandbox, s.fleet.wallClockOffset()
	record.ActiveAt = s.activity.latest()
	for _, at := range []*time.Time{&record.CreatedAt, &record.ReservedAt, &record.ClaimedAt, &record.StartedAt, &record.ActiveAt, &record.EndedAt} {
		*at = shift(*at, step)
	}
	return record
}

// notLaterThan mends a record from before the clock was set back, while no hub ran.
func notLaterThan(now time.Time, record store.Sandbox) store.Sandbox {
	for _, at := range []*time.Time{&record.StartedAt, &record.ActiveAt, &record.EndedAt} {
		if at.After(now) {
			*at = now
		}
	}
	return record
}

// Uptime is how long ago the sandbox became ready for its owner. It is negative until then.
func (s *Sandbox) Uptime() time.Duration { return s.fleet.since(s.Status().StartedAt) }

// Downtime is how long ago the sandbox ended. It is negative until then.
func (s *Sandbox) Downtime() time.Duration { return s.fleet.since(s.Status().EndedAt) }

func (f *Fleet) since(at time.Time) time.Duration {
	if at.IsZero() {
		return -1
	}
	return f.now().Sub(at)
}
