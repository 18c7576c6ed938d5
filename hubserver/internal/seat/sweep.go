package seat

import (
	"context"
	"log/slog"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/internal/definition/workshop"
)

// lineGrace is how long a place in line is held for a browser that has gone
// quiet. The waiting page keeps a request open, so this covers a reload or a
// change of network.
const lineGrace = 30 * time.Second

// Sweep applies the rules that depend on the clock, until ctx ends.
func (all *Seats) Sweep(ctx context.Context, log *slog.Logger) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
		seats := all.List()
		if err := all.recordUse(seats); err != nil {
			log.Error("could not record which seats are in use", "error", err)
		}
		if ctx.Err() != nil {
			return
		}
		for _, s := range seats {
			if err := s.sweep(); err != nil {
				log.Error("could not delete a seat", "seat", s.Name, "error", err)
				break
			}
		}
	}
}

// recordUse keeps the database off the proxy's path.
func (all *Seats) recordUse(seats []*Seat) error {
	var fresh []*Seat
	var names []string
	for _, s := range seats {
		if s.used() && !s.recordedAsUsed {
			fresh, names = append(fresh, s), append(names, s.Name)
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	err := all.store.SetSeatsUsed(names)
	for _, s := range fresh {
		s.recordedAsUsed = err == nil
	}
	return err
}

func (s *Seat) sweep() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	box := s.Sandbox()
	w, err := s.all.catalog.Workshop(s.Workshop)
	if box == nil || err != nil {
		return s.delete("Its workshop was deleted.")
	}
	switch status := box.Status(); {
	case box.Downtime() >= box.IdleTimeout():
		return s.delete("Its owner did not come back.")
	case !status.Live():
	case workshop.Over(w):
		box.Stop(fleet.Closed, "Its workshop closed.")
	case box.HeldBack() && s.open.Load() == 0 && time.Since(s.all.opened)-time.Duration(s.seenAt.Load()) >= lineGrace:
		box.Stop(fleet.LeftLine, "Its owner left the line.")
	}
	return nil
}
