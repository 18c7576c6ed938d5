package admin

import (
	"net/http"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/audit"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
)

func (s *Site) actOnSeat(w http.ResponseWriter, r *http.Request, by audit.Actor) {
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
