package seat

import (
	"context"
	"encoding/hex"
)

// A Tenure is one browser's hold on a seat.
type Tenure struct {
	ID string // which is no secret

	// Lasts ends when the seat moves to another browser, or is deleted.
	Lasts context.Context
	end   context.CancelFunc
}

func newTenure(cookie cookieHash) Tenure {
	lasts, end := context.WithCancel(context.Background())
	return Tenure{ID: hex.EncodeToString(cookie[:6]), Lasts: lasts, end: end}
}

// Tenure returns the present one.
func (s *Seat) Tenure() Tenure {
	s.all.mu.RLock()
	defer s.all.mu.RUnlock()
	return s.tenure
}

// CanResume reports whether the seat's owner could sign in to it again.
func (s *Seat) CanResume() bool { return s.Identity().Subject != "" }

// Vacate takes a seat that CanResume from its browser, and keeps it for its owner.
func (s *Seat) Vacate() error {
	_, err := s.all.Resume(Entrant{Workshop: s.Workshop, Identity: s.Identity()})
	return err
}
