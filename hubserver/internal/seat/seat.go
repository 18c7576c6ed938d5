package seat

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/internal/profile"
)

// A Seat is one participant's place. Its exported fields never change.
type Seat struct {
	Name     string
	Workshop string

	all    *Seats
	cookie cookieHash

	open atomic.Int32 // requests

	mu      sync.Mutex // orders the changes to the seat and its sandbox
	deleted bool
}

// maxOpen bounds a seat's open requests and websockets, and with them the
// sockets that one person can take from the hub.
const maxOpen = 512

// Enter counts a request as open until Leave, unless there are too many.
func (s *Seat) Enter() bool {
	if s.open.Add(1) > maxOpen {
		s.Leave()
		return false
	}
	return true
}

// Leave follows an Enter that succeeded.
func (s *Seat) Leave() { s.open.Add(-1) }

// Sandbox returns the seat's latest sandbox, which may have ended. It is nil
// only if the hub died during the login, or the seat is deleted.
func (s *Seat) Sandbox() *fleet.Sandbox { return s.all.fleet.Of(s.Name) }

// Start returns the seat's live sandbox, and starts one if there is none.
func (s *Seat) Start() (*fleet.Sandbox, error) { return s.Restart("") }

// Restart replaces the sandbox with that id by one with the profile as it is
// now. If another has replaced it already, as after a double click, that stays.
func (s *Seat) Restart(id string) (*fleet.Sandbox, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.deleted {
		return nil, &api.Error{Status: http.StatusConflict, Detail: fmt.Sprintf("The seat %s has been deleted.", s.Name)}
	}
	current := s.Sandbox()
	if current != nil && current.ID != id && current.Status().Live() {
		return current, nil
	}
	next := s.nextProfile()
	if next == nil {
		return nil, &api.Error{Status: http.StatusConflict, Detail: fmt.Sprintf("The workshop %s offers no profile.", s.Workshop)}
	}
	return s.all.fleet.Start(s.Name, s.Workshop, next)
}

// nextProfile is what a restart would give: the same profile as it is now, or
// another if the workshop no longer offers that one.
func (s *Seat) nextProfile() *profile.Profile {
	w, err := s.all.catalog.Workshop(s.Workshop)
	if err != nil {
		return nil
	}
	offered, current := s.all.catalog.Offered(w), s.Sandbox()
	for _, p := range offered {
		if current != nil && p.Name == current.Profile.Name {
			return p
		}
	}
	if len(offered) == 0 {
		return nil
	}
	return offered[0]
}

// Drift lists what a restart would change about the seat's live sandbox.
func (s *Seat) Drift() []profile.Change {
	current, next := s.Sandbox(), s.nextProfile()
	if current == nil || next == nil || !current.Status().Live() {
		return nil
	}
	return profile.Diff(current.Profile, next)
}

// Delete stops the seat's sandbox and deletes the seat. The sentence why
// becomes the sandbox's reason.
func (s *Seat) Delete(why string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.all.store.DeleteSeat(s.Name); err != nil {
		return err
	}
	s.deleted = true
	s.all.mu.Lock()
	delete(s.all.byName, s.Name)
	delete(s.all.byCookie, s.cookie)
	s.all.mu.Unlock()
	s.all.fleet.Release(s.Name, fleet.SeatDeleted, why)
	return nil
}
