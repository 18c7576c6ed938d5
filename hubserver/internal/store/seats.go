package store

import "time"

// Seat is one participant's place.
type Seat struct {
	Name       string
	Workshop   string
	CookieHash []byte
	CreatedAt  time.Time
}

func (seat *Seat) columns() []any {
	return []any{&seat.Name, &seat.Workshop, &seat.CookieHash, millis{&seat.CreatedAt}}
}

// Seats returns every seat.
func (s *Store) Seats() ([]Seat, error) {
	return query(s, (*Seat).columns, `SELECT name, workshop, cookie_hash, created_at FROM seats`)
}

// AddSeat records a new seat.
func (s *Store) AddSeat(seat Seat) error {
	return s.exec(`INSERT INTO seats (name, workshop, cookie_hash, created_at) VALUES (?, ?, ?, ?)`, seat.columns()...)
}

// DeleteSeat deletes a seat. The records of its sandboxes stay.
func (s *Store) DeleteSeat(name string) error {
	return s.exec(`DELETE FROM seats WHERE name = ?`, name)
}
