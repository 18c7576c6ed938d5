package admin

import (
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/audit"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/hubserver/internal/seat"
)

func (s *Site) act(w http.ResponseWriter, r *http.Request, by audit.Actor) {
	held, action := s.Seats.Named(r.PathValue("name")), r.PathValue("action")
	var box *fleet.Sandbox
	if held != nil {
		box = held.Sandbox()
	}
	if box == nil {
		s.failed(w, &api.Error{Status: http.StatusNotFound, Detail: "That seat no longer exists."})
		return
	}
	// The form names the sandbox that the panel showed, so a double click ends no newer one.
	id := box.ID
	if shown := r.PostFormValue("sandbox"); shown != "" {
		id = shown
	}
	next := s.Pages.Base + panelPath
	var err error
	switch action {
	case "open":
		next = s.VisitURL(r, held)
	case "stop":
		if id == box.ID {
			box.Stop(fleet.Stopped, "It was stopped by "+by.Name+".")
		}
	case "restart":
		_, err = held.Restart(id, "")
	case "delete":
		err = held.Delete("Its seat was deleted by " + by.Name + ".")
	default:
		err = &api.Error{Status: http.StatusNotFound, Detail: "There is no such action."}
	}
	if err != nil {
		s.failed(w, err)
		return
	}
	s.Audit.Record(by, action, held.Name, "sandbox "+id)
	pages.Redirect(w, r, next)
}

// stopSandbox is for kernels and jobs, which have no seat.
func (s *Site) stopSandbox(w http.ResponseWriter, r *http.Request, by audit.Actor) {
	if box := s.Fleet.Live(r.PathValue("id")); box != nil && box.Status().Live() {
		box.Stop(fleet.Stopped, "It was stopped by "+by.Name+".")
		s.Audit.Record(by, "stop", box.Owner, "sandbox "+box.ID)
	}
	s.toPanel(w, r)
}

type drifted struct {
	seat    *seat.Seat
	sandbox string
}

func (s *Site) drifted() (all []drifted) {
	for _, box := range s.Fleet.All() {
		if held := s.Seats.Named(box.Owner); held != nil && len(held.Drift()) > 0 {
			all = append(all, drifted{held, box.ID})
		}
	}
	return all
}

func (s *Site) confirmRestarts(w http.ResponseWriter, _ *http.Request, _ audit.Actor) {
	s.Pages.Render(w, http.StatusOK, "admin-drifted", len(s.drifted()))
}

// restartDrifted works in the background, a few at a time, so that nobody loses
// their sandbox long before the next is ready, and newcomers still get a turn.
func (s *Site) restartDrifted(w http.ResponseWriter, r *http.Request, by audit.Actor) {
	if all := s.drifted(); s.restarting.TryLock() {
		s.working.Go(func() {
			defer s.restarting.Unlock()
			var restarts errgroup.Group
			restarts.SetLimit((s.Config.MaxStarts + 1) / 2)
			for _, d := range all {
				restarts.Go(func() error { return s.restartAndWait(d, by) })
			}
			if err := restarts.Wait(); err != nil {
				s.Log.Error("could not restart all that have drifted", "error", err)
			}
		})
	}
	s.toPanel(w, r)
}

func (s *Site) restartAndWait(d drifted, by audit.Actor) error {
	if s.ctx.Err() != nil || len(d.seat.Drift()) == 0 {
		return nil
	}
	box, err := d.seat.Restart(d.sandbox, "")
	if err != nil {
		return err
	}
	s.Audit.Record(by, "restart", d.seat.Name, "sandbox "+d.sandbox+", which had drifted")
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
