package seat

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/budget"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

// A Seat is one participant's place. Its name, workshop and time never change.
type Seat struct {
	Name      string
	Workshop  string
	CreatedAt time.Time

	// Account and the counts are of what its browsers have under way.
	Account                     budget.Account
	Streams, Watches, Downloads budget.Count

	all      *Seats
	restarts *rate.Limiter
	identity atomic.Pointer[store.Identity]
	open     atomic.Int32 // requests
	seenAt   atomic.Int64 // when the last one ended, as a time.Duration since all.opened
	reached  atomic.Int32 // see Reached

	recordedAsUsed bool // it belongs to Sweep

	mu      sync.Mutex // orders the changes to the seat and its sandbox
	cookie  cookieHash // written with all.mu held too
	tenure  Tenure     // the same
	deleted bool
}

// Identity returns who has the seat, if the login told.
func (s *Seat) Identity() store.Identity { return *s.identity.Load() }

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
func (s *Seat) Leave() {
	s.noteSeen()
	s.open.Add(-1)
}

func (s *Seat) noteSeen() { s.seenAt.Store(int64(time.Since(s.all.opened))) }

// Sandbox returns the seat's latest sandbox, which may have ended. It is nil
// only once the seat is deleted.
func (s *Seat) Sandbox() *fleet.Sandbox { return s.all.fleet.Of(s.Name) }

// Start returns the seat's live sandbox, and starts one if there is none.
func (s *Seat) Start() (*fleet.Sandbox, error) { return s.Restart("", "") }

// Restart replaces the sandbox with that id by one with the profile as it is
// now, or with another profile if one is named. If that sandbox has been
// replaced already, as after a double click, its successor stays.
func (s *Seat) Restart(id, profileName string) (*fleet.Sandbox, error) {
	return s.restart(id, profileName, false)
}

// A start costs the cluster seconds, and the database a row.
const (
	restartBurst    = 10
	restartInterval = 30 * time.Second
)

// RestartForOwner is Restart, as often as a participant may.
func (s *Seat) RestartForOwner(id, profileName string) (*fleet.Sandbox, error) {
	return s.restart(id, profileName, true)
}

func (s *Seat) restart(id, profileName string, byOwner bool) (*fleet.Sandbox, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.deleted {
		return nil, apierr.New(http.StatusConflict, "The seat %s has been deleted.", s.Name)
	}
	current := s.Sandbox()
	if current != nil && current.ID != id && current.Status().Live() {
		return current, nil
	}
	if _, err := s.all.openWorkshop(s.Workshop); err != nil {
		return nil, err
	}
	next := s.NextProfile()
	if profileName != "" {
		next = profileNamed(s.Choices(), profileName)
	}
	if next == nil {
		return nil, notOnOffer(profileName)
	}
	if byOwner && current != nil && current.Status().State == api.StateQueued && next.Name == current.Profile.Name && len(s.Drift()) == 0 {
		return current, nil // it would be the same, and in the same place
	}
	if byOwner && !s.restarts.Allow() {
		return nil, apierr.New(http.StatusTooManyRequests, "You have restarted many times in a row. Wait half a minute, and try again.")
	}
	return s.all.fleet.Start(s.Name, s.Workshop, next)
}

// Choices returns the profiles that the seat may have.
func (s *Seat) Choices() []*profile.Profile {
	w, err := s.all.catalog.Workshop(s.Workshop)
	if err != nil {
		return nil
	}
	return s.all.Choices(w, s.Identity().Groups)
}

// NextProfile is what a restart would give: the same profile as it is now, or
// another if that one is no longer on offer. It is nil if none is.
func (s *Seat) NextProfile() *profile.Profile {
	choices, current := s.Choices(), s.Sandbox()
	if len(choices) == 0 || current == nil {
		return nil
	}
	if same := profileNamed(choices, current.Profile.Name); same != nil {
		return same
	}
	return choices[0]
}

// Drift lists what a restart would change about the seat's live sandbox.
func (s *Seat) Drift() []profile.Change {
	current, next := s.Sandbox(), s.NextProfile()
	if current == nil || next == nil || !current.Status().Live() {
		return nil
	}
	changes := profile.Diff(current.Profile, next)
	if current.Profile.Image == next.Image {
		changes = append(changes, current.ImageDrift()...)
	}
	return changes
}

// Delete stops the seat's sandbox and deletes the seat. The sentence why
// becomes the sandbox's reason.
func (s *Seat) Delete(why string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.delete(why)
}

func (s *Seat) delete(why string) error {
	if s.deleted {
		return nil
	}
	if err := s.all.store.DeleteSeat(s.Name); err != nil {
		return err
	}
	s.deleted = true
	s.all.mu.Lock()
	s.tenure.end()
	s.all.counts[s.Workshop]--
	delete(s.all.byName, s.Name)
	delete(s.all.byCookie, s.cookie)
	delete(s.all.bySubject, loginID{workshop: s.Workshop, subject: s.Identity().Subject})
	s.all.mu.Unlock()
	s.all.fleet.Release(s.Name, fleet.SeatDeleted, why)
	return nil
}
