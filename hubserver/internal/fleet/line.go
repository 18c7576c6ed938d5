package fleet

import (
	"slices"

	"github.com/sandhub/sandhub/hubserver/api"
)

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

func (f *Fleet) hasSeat(workshop string) bool {
	w, err := f.Catalog.Workshop(workshop)
	return err != nil || w.Seats == nil || f.taken[workshop] < int(*w.Seats)
}

func (f *Fleet) seat(s *Sandbox) {
	s.seated, s.replaces = true, nil
	s.entitled.Store(true)
	f.taken[s.Workshop()]++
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
		switch {
		case !s.seated:
		case s.Status().State == api.StateStarting && !s.slow.Load():
			starting++
		case s.Status().State == api.StateQueued && !s.Pooled():
			noRoomFor[s.Profile.Version] = true
			s.heldBack.Store(true)
		}
	}
	for _, s := range f.line {
		switch {
		case s.seated, s.replaces != nil && s.replaces.seated:
		case s.replaces == nil && !s.Pooled() && (noRoomFor[s.Profile.Version] || !f.hasSeat(s.Workshop())):
			s.heldBack.Store(true)
		case starting < f.Config.MaxStarts:
			f.seat(s)
			s.advance(func(next *Status) {
				if next.Lacking == "" {
					next.State = api.StateStarting
				}
			})
			starting++
		}
	}
	signal(f.poolChange)
	close(f.lineMove)
	f.lineMove = make(chan struct{})
}

// Reconsider looks at the line again, after a change in the catalog.
func (f *Fleet) Reconsider() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.admit()
}

// signal wakes whoever waits on a channel with room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// HeldBack reports whether the sandbox had to wait for a seat or for room, and
// its owner has not come to it since it runs.
func (s *Sandbox) HeldBack() bool { return s.heldBack.Load() }

// Arrived notes that the owner has come to the running sandbox.
func (s *Sandbox) Arrived() {
	if s.HeldBack() {
		s.heldBack.Store(false)
	}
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
	place.SeatsTaken = !s.seated && !f.hasSeat(s.Workshop())
	for _, other := range f.line {
		if other.Workshop() == s.Workshop() && other.replaces == nil && other.Status().State == api.StateQueued {
			place.Number++
		}
		if other == s {
			break
		}
	}
	return place
}
