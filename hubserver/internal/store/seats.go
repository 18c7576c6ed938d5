package store

import "time"

// Seat is one participant's place.
type Seat struct {
	Name       string
	Workshop   string
	CookieHash []byte
	CreatedAt  time.Time
	Identity   Identity
}

// Identity is who somebody has shown that they are. A guest's is the zero value.
type Identity struct {
	Subject string   `json:"subject,omitempty"` // the same at every login
	Name    string   `json:"name,omitempty"`
	Groups  []string `json:"groups,omitempty"`
}

func (seat *Seat) columns() []any {
	return []any{&seat.Name, &seat.Workshop, &seat.CookieHash, millis{&seat.CreatedAt}, asJSON(&seat.Identity)}
}

// Seats returns every seat.
func (s *Store) Seats() ([]Seat, error) {
	return query(s, (*Seat).columns, `SELECT name, workshop, cookie_hash, created_at, identity FROM seats`)
}

// PutSeat records a seat.
func (s *Store) PutSeat(seat Seat) error {
	return s.exec(`INSERT OR REPLACE INTO seats (name, workshop, cookie_hash, created_at, identity) VALUES (?, ?, ?, ?, ?)`, seat.columns()...)
}

// DeleteSeat deletes a seat. The records of its sandboxes stay.
func (s *Store) DeleteSeat(name string) error {
	return s.exec(`DELETE FROM seats WHERE name = ?`, name)
}
