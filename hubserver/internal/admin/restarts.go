package admin

import (
	"errors"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/audit"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/store"
)

func (s *Site) drifted() (ids []string) {
	for _, box := range s.Fleet.All() {
		if held := s.Seats.Named(box.Owner); held != nil && len(held.Drift()) > 0 {
			ids = append(ids, box.ID)
		}
	}
	return ids
}

func (s *Site) confirmRestarts(w http.ResponseWriter, _ *http.Request, _ audit.Actor) {
	s.Pages.Render(w, http.StatusOK, "admin-drifted", len(s.drifted()))
}

// restartDrifted stores the order, so that a later hub goes on with it.
func (s *Site) restartDrifted(w http.ResponseWriter, r *http.Request, by audit.Actor) {
	if err := s.Store.OrderRestarts(s.drifted(), by.Name, by.Address); err != nil {
		s.failed(w, err)
		return
	}
	s.working.Go(s.carryOutRestarts)
	s.toPanel(w, r)
}

// carryOutRestarts takes a few at a time, so that nobody loses their sandbox
// long before the next is ready, and newcomers still get a turn.
func (s *Site) carryOutRestarts() {
	s.restarting.Lock()
	defer s.restarting.Unlock()
	orders, err := s.Store.OrderedRestarts()
	if len(orders) > 0 {
		s.Fleet.AwaitImages(s.ctx) // or a hub that has just started would see no drift of those
	}
	var restarts errgroup.Group
	restarts.SetLimit((s.Config.MaxStarts + 1) / 2)
	for _, order := range orders {
		restarts.Go(func() error { return s.restartAndWait(order) })
	}
	if err := errors.Join(err, restarts.Wait()); err != nil {
		s.Log.Error("could not restart all that have drifted", "error", err)
	}
}

func (s *Site) restartAndWait(order store.OrderedRestart) error {
	if s.ctx.Err() != nil {
		return nil
	}
	var box *fleet.Sandbox
	var err error
	if old := s.Fleet.Live(order.Sandbox); old != nil && old.Status().Live() {
		if held := s.Seats.Named(old.Owner); held != nil && len(held.Drift()) > 0 {
			box, err = held.Restart(old.ID, "")
		}
	}
	if refusal, ok := errors.AsType[*api.Error](err); err != nil && (!ok || refusal.Status >= http.StatusInternalServerError) {
		return err // the order stands
	}
	if box != nil {
		s.Audit.Record(audit.Actor{Name: order.Actor, Address: order.Address}, "restart", box.Owner, "sandbox "+order.Sandbox+", which had drifted")
	}
	if err := errors.Join(err, s.Store.DeleteOrderedRestart(order.Sandbox)); box == nil || err != nil {
		return err
	}
	// One that finds no room must not hold up the rest, which may free some.
	patience := time.After(2 * time.Minute)
	for status := box.Status(); status.Live() && status.State != api.StateRunning; status = box.Status() {
		select {
		case <-status.Changed:
		case <-patience:
			return nil
		case <-s.ctx.Done():
			return nil
		}
	}
	return nil
}
