// Package seat gives each participant a place in a workshop, with at most one
// sandbox, and knows which browser holds it.
package seat

import (
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/catalog"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/store"
)

// Seats is all of a hub's seats.
type Seats struct {
	catalog *catalog.Catalog
	fleet   *fleet.Fleet
	store   *store.Store
	opened  time.Time

	mu        sync.RWMutex
	counts    map[string]int // by workshop
	byName    map[string]*Seat
	byCookie  map[cookieHash]*Seat
	bySubject map[loginID]*Seat
	logins    map[loginID]*attempt
}

type cookieHash = [sha256.Size]byte

// Open loads the seats, and stops the sandboxes of those that the last hub left half deleted.
func Open(c *catalog.Catalog, f *fleet.Fleet, db *store.Store) (*Seats, error) {
	records, err := db.Seats()
	if err != nil {
		return nil, err
	}
	all := &Seats{
		catalog: c, fleet: f, store: db, opened: time.Now(),
		counts:    map[string]int{},
		byName:    map[string]*Seat{},
		byCookie:  map[cookieHash]*Seat{},
		bySubject: map[loginID]*Seat{},
		logins:    map[loginID]*attempt{},
	}
	for _, record := range records {
		all.add(record)
	}
	for _, s := range f.All() {
		if s.Workshop() != "" && all.Named(s.Owner) == nil {
			f.Release(s.Owner, fleet.SeatDeleted, "Its seat was deleted.")
		}
	}
	return all, nil
}

func (all *Seats) add(record store.Seat) *Seat {
	s := &Seat{Name: record.Name, Workshop: record.Workshop, CreatedAt: record.CreatedAt, all: all, cookie: cookieHash(record.CookieHash)}
	s.tenure = newTenure(s.cookie)
	s.restarts = rate.NewLimiter(rate.Every(restartInterval), restartBurst)
	s.identity.Store(&record.Identity)
	s.noteSeen()
	if s.recordedAsUsed = record.Used; record.Used {
		s.reached.Store(usedAfter)
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.counts[s.Workshop]++
	all.byName[s.Name] = s
	all.byCookie[s.cookie] = s
	if subject := record.Identity.Subject; subject != "" {
		all.bySubject[loginID{workshop: s.Workshop, subject: subject}] = s
	}
	return s
}

// Named returns the seat with a name, or nil.
func (all *Seats) Named(name string) *Seat {
	all.mu.RLock()
	defer all.mu.RUnlock()
	return all.byName[name]
}

// WithCookie returns the seat that a cookie's value holds, or nil.
func (all *Seats) WithCookie(value string) (*Seat, Tenure) {
	hash := sha256.Sum256([]byte(value))
	all.mu.RLock()
	defer all.mu.RUnlock()
	if held := all.byCookie[hash]; held != nil {
		return held, held.tenure
	}
	return nil, Tenure{}
}

func (all *Seats) isFull(workshop string) bool {
	all.mu.RLock()
	defer all.mu.RUnlock()
	return len(all.byName) >= maxSeats && all.counts[workshop] >= assuredSeats
}

// List returns every seat, in no order.
func (all *Seats) List() []*Seat {
	all.mu.RLock()
	defer all.mu.RUnlock()
	return slices.Collect(maps.Values(all.byName))
}

// Follow brings the seats into line with the catalog.
func (all *Seats) Follow() error { return errors.Join(all.prune(), all.requeue()) }

// prune deletes the seats of workshops that no longer exist.
func (all *Seats) prune() error {
	var errs []error
	for _, s := range all.List() {
		if _, err := all.catalog.Workshop(s.Workshop); err != nil {
			errs = append(errs, s.Delete("Its workshop was deleted."))
		}
	}
	return errors.Join(errs...)
}

// requeue gives those who wait in line the profile as it is now. They keep
// their places, and have nothing to lose yet.
func (all *Seats) requeue() error {
	var errs []error
	for _, s := range all.List() {
		if box := s.Sandbox(); box != nil && box.Status().State == api.StateQueued && len(s.Drift()) > 0 {
			_, err := s.Restart(box.ID, "")
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
