package store

import "time"

// Seat is one participant's place.
type Seat struct {
	Name       string
	Workshop   string
	CookieHash []byte
	CreatedAt  time.Time
	Identity   Identity
	Used       bool
}

// Identity is who somebody has shown that they are. A guest's is the zero value.
type Identity struct {
	Subject string   `json:"subject,omitempty"` // the same at every login
	Name    string   `json:"name,omitempty"`
	Groups  []string `json:"groups,omitempty"`
}

func (seat *Seat) columns() []any {
	return []any{&seat.Name, &seat.Workshop, &seat.CookieHash, millis{&seat.CreatedAt}, asJSON(&seat.Identity), &seat.Used}
}

// Seats returns every seat.
func (s *Store) Seats() ([]Seat, error) {
	return query(s, (*Seat).columns, `SELECT name, workshop, cookie_hash, created_at, identity, used FROM seats`)
}

// PutSeat records a seat.
func (s *Store) PutSeat(seat Seat) error {
	return s.exec(`INSERT OR REPLACE INTO seats (name, workshop, cookie_hash, created_at, identity, used) VALUES (?, ?, ?, ?, ?, ?)`, seat.columns()...)
}

// SetSeatsUsed records, in one write, that seats have been used.
func (s *Store) SetSeatsUsed(names []string) error {
	return s.exec(`UPDATE seats SET used = 1 WHERE name IN (SELECT value FROM json_each(?))`, asJSON(&names))
}

// DeleteSeat deletes a seat. The records of its sandboxes stay.
func (s *Store) DeleteSeat(name string) error {
	return s.exec(`DELETE FROM seats WHERE name = ?`, name)
}
