package fleet

import (
	"math"
	"slices"

	"github.com/sandhub/sandhub/hubserver/api"
)

// maxStarts is how many sandboxes start at once.
const maxStarts = 10

// enqueue puts s at the back of the line, unless it replaces a sandbox: then it
// takes that one's place or, if that has a seat, goes ahead of all who have none.
func (f *Fleet) enqueue(s, previous *Sandbox) {
	at := len(f.line)
	if place := slices.Index(f.line, previous); place >= 0 && !previous.seated {
		at, s.replaces = place, previous.replaces
	} else if previous != nil && previous.seated {
		s.replaces = previous
		if first := slices.IndexFunc(f.line, func(other *Sandbox) bool { return !other.seated && other.replaces == nil }); first >= 0 {
			at = first
		}
	}
	f.line = slices.Insert(f.line, at, s)
}

// seats returns how many sandboxes a workshop may have at once.
func (f *Fleet) seats(workshop string) int {
	if w, err := f.Catalog.Workshop(workshop); err == nil && w.Seats != nil {
		return int(*w.Seats)
	}
	return math.MaxInt
}

func (f *Fleet) seat(s *Sandbox) {
	s.seated, s.replaces = true, nil
	s.entitled.Store(true)
	f.taken[s.Workshop]++
	close(s.admitted)
}

// admit lets those start whose turn it is.
func (f *Fleet) admit() {
	f.line = slices.DeleteFunc(f.line, func(s *Sandbox) bool {
		state := s.Status().State
		return state != api.StateQueued && state != api.StateStarting
	})
	starting := 0
	noRoomFor := map[string]bool{} // by version: one that waits for room is not overtaken by its like
	for _, s := range f.line {
		if s.seated && s.Status().State == api.StateQueued {
			noRoomFor[s.Profile.Version] = true
		} else if s.seated && !s.slow.Load() {
			starting++
		}
	}
	for _, s := range f.line {
		if starting >= maxStarts {
			break
		}
		inherits := s.replaces != nil && !s.replaces.seated
		hasRoom := s.replaces == nil && !noRoomFor[s.Profile.Version] && f.taken[s.Workshop] < f.seats(s.Workshop)
		if !s.seated && (inherits || hasRoom) {
			f.seat(s)
			s.advance(func(next *Status) {
				if next.Lacking == "" {
					next.State = api.StateStarting
				}
			})
			starting++
		}
	}
	close(f.lineMove)
	f.lineMove = make(chan struct{})
}

// Reconsider looks at the line again, after a change in the catalog.
func (f *Fleet) Reconsider() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.admit()
}

// A Place is where a queued sandbox stands in its workshop's line.
type Place struct {
	Number     int  // from 1; 0 if it only waits for its predecessor to stop
	SeatsTaken bool // all of the workshop's seats are

	// Moved is closed when the line changes.
	Moved <-chan struct{}
}

// Place returns the sandbox's place in line.
func (s *Sandbox) Place() Place {
	f := s.fleet
	f.mu.RLock()
	defer f.mu.RUnlock()
	place := Place{Moved: f.lineMove}
	if s.replaces != nil {
		return place
	}
	place.SeatsTaken = !s.seated && f.taken[s.Workshop] >= f.seats(s.Workshop)
	for _, other := range f.line {
		if other.Workshop == s.Workshop && other.replaces == nil && other.Status().State == api.StateQueued {
			place.Number++
		}
		if other == s {
			break
		}
	}
	return place
}
