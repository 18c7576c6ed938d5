package seat

import (
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/definition/workshop"
)

// An Entrant has shown, by whatever login, that they may join a workshop.
type Entrant struct {
	Workshop string         `json:"workshop"`
	Identity store.Identity `json:"identity,omitzero"`

	// Nonce is the same for the requests of one browser that race each other.
	Nonce string `json:"nonce,omitempty"`
}

// A Login is a seat, and the value of the cookie that holds it.
type Login struct {
	Seat   *Seat
	Cookie string
}

const (
	// raceWindow outlasts a double click or a reload on a bad network. It is short
	// because, for that long, the nonce and a login together lead to the seat.
	raceWindow = time.Minute

	// maxSeats bounds the hub's memory against a script that has a key. Each
	// workshop can have assuredSeats all the same, so that none shuts out another.
	maxSeats     = 100_000
	assuredSeats = 2_000
)

// Choices returns the profiles of a workshop that a member of groups may have.
func (all *Seats) Choices(w api.Workshop, groups []string) []*profile.Profile {
	return slices.DeleteFunc(all.catalog.Offered(w), func(p *profile.Profile) bool { return !all.catalog.Offers(p, groups) })
}

// Join makes a seat with a sandbox of the named profile. One browser, or one
// person, gets the same seat however their requests race.
func (all *Seats) Join(e Entrant, profileName string) (Login, error) {
	id := loginID{e.Workshop, e.Identity.Subject, e.Nonce}
	if id.subject != "" {
		id.nonce = ""
	} else if id.nonce == "" {
		return all.join(e, profileName)
	}
	all.mu.Lock()
	first := all.logins[id]
	if first == nil {
		first = &attempt{sync.OnceValues(func() (Login, error) { return all.join(e, profileName) })}
		all.logins[id] = first
		time.AfterFunc(raceWindow, func() { all.forget(id, first) })
	}
	all.mu.Unlock()

	login, err := first.result()
	if err != nil {
		all.forget(id, first)
	} else if held, _ := all.WithCookie(login.Cookie); held == nil {
		all.forget(id, first)
		return all.Join(e, profileName)
	}
	return login, err
}

type loginID struct{ workshop, subject, nonce string }

// An attempt is one login, which the requests that race share.
type attempt struct{ result func() (Login, error) }

// forget leaves a later attempt alone, or its racers would each get a seat.
func (all *Seats) forget(id loginID, a *attempt) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.logins[id] == a {
		delete(all.logins, id)
	}
}

func (all *Seats) join(e Entrant, profileName string) (Login, error) {
	if login, err := all.Resume(e); login.Seat != nil || err != nil {
		return login, err
	}
	w, err := all.openWorkshop(e.Workshop)
	if err != nil {
		return Login{}, err
	}
	if w.Locked {
		return Login{}, apierr.New(http.StatusForbidden, "The workshop %s takes no new participants just now. Ask your instructor.", w.Name)
	}
	p := profileNamed(all.Choices(w, e.Identity.Groups), profileName)
	if p == nil {
		return Login{}, notOnOffer(profileName)
	}
	if all.isFull(w.Name) {
		return Login{}, apierr.New(http.StatusServiceUnavailable, "The hub has all the seats that it can hold. Tell your instructor.")
	}
	box, err := all.fleet.Provide(w.Name, p)
	if err != nil {
		return Login{}, err
	}
	cookie, hash := newCookie()
	record := store.Seat{Name: box.Owner, Workshop: w.Name, CookieHash: hash[:], CreatedAt: time.Now(), Identity: e.Identity}
	if err := all.store.PutSeat(record); err != nil {
		all.fleet.Release(box.Owner, fleet.SeatDeleted, "Its seat could not be recorded.")
		return Login{}, err
	}
	return Login{Seat: all.add(record), Cookie: cookie}, nil
}

// Resume moves the seat that a known person already has to their new browser.
// Its Seat is nil if they have none.
func (all *Seats) Resume(e Entrant) (Login, error) {
	all.mu.RLock()
	s := all.bySubject[loginID{workshop: e.Workshop, subject: e.Identity.Subject}]
	all.mu.RUnlock()
	if s == nil {
		return Login{}, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.deleted {
		return Login{}, nil
	}
	cookie, hash := newCookie()
	if err := all.store.PutSeat(store.Seat{Name: s.Name, Workshop: s.Workshop, CookieHash: hash[:], CreatedAt: s.CreatedAt, Identity: e.Identity, Used: s.used()}); err != nil {
		return Login{}, err
	}
	s.identity.Store(&e.Identity)
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byCookie, s.cookie)
	s.tenure.end()
	s.cookie, s.tenure, all.byCookie[hash] = hash, newTenure(hash), s
	return Login{Seat: s, Cookie: cookie}, nil
}

func newCookie() (string, cookieHash) {
	cookie := rand.Text()
	return cookie, sha256.Sum256([]byte(cookie))
}

func (all *Seats) openWorkshop(name string) (api.Workshop, error) {
	w, err := all.catalog.Workshop(name)
	switch {
	case err != nil:
		return w, err
	case workshop.Early(w):
		return w, apierr.New(http.StatusConflict, "The workshop %s has not opened yet.", name)
	case workshop.Over(w):
		return w, apierr.New(http.StatusGone, "The workshop %s is over.", name)
	}
	return w, nil
}

func profileNamed(profiles []*profile.Profile, name string) *profile.Profile {
	if at := slices.IndexFunc(profiles, func(p *profile.Profile) bool { return p.Name == name }); at >= 0 {
		return profiles[at]
	}
	return nil
}

func notOnOffer(name string) error {
	if name == "" {
		return apierr.New(http.StatusForbidden, "The workshop has no profile that you may use. Ask your instructor.")
	}
	return apierr.New(http.StatusForbidden, "The profile %.63q is not on offer to you.", name)
}
