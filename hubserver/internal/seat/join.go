package seat

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/store"
)

// A Login is a seat, and the value of the cookie that holds it.
type Login struct {
	Seat   *Seat
	Cookie string
}

type loginID struct{ workshop, nonce string }

// raceWindow outlasts a double click or a reload on a bad network. It is short
// because, for that long, the nonce and the key together lead to the seat.
const raceWindow = time.Minute

// Join makes a seat and starts its sandbox. Logins that carry the same nonce
// come from one browser whose requests raced, and get the same seat.
func (all *Seats) Join(workshop, nonce string) (Login, error) {
	if nonce == "" {
		return all.join(workshop)
	}
	id := loginID{workshop, nonce}
	all.mu.Lock()
	first := all.logins[id]
	if first == nil {
		first = sync.OnceValues(func() (Login, error) { return all.join(workshop) })
		all.logins[id] = first
		time.AfterFunc(raceWindow, func() { all.forget(id) })
	}
	all.mu.Unlock()

	login, err := first()
	if err != nil {
		all.forget(id)
	} else if all.Named(login.Seat.Name) == nil {
		all.forget(id)
		return all.Join(workshop, nonce)
	}
	return login, err
}

func (all *Seats) forget(id loginID) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.logins, id)
}

func (all *Seats) join(workshop string) (Login, error) {
	cookie := rand.Text()
	hash := sha256.Sum256([]byte(cookie))
	record := store.Seat{Name: "guest-" + fleet.RandomName(), Workshop: workshop, CookieHash: hash[:], CreatedAt: time.Now()}
	if err := all.store.AddSeat(record); err != nil {
		return Login{}, err
	}
	s := all.add(record)
	if _, err := s.Start(); err != nil {
		return Login{}, errors.Join(err, s.Delete("Its first sandbox could not be recorded."))
	}
	return Login{Seat: s, Cookie: cookie}, nil
}
