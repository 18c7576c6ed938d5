package admin

import (
	"net/http"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/audit"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/hubserver/internal/seat"
)

type doorView struct {
	Workshop api.Workshop
	Seats    int
	Unused   int
	Since    []arrivals // the latest first
}

// arrivals are the seats that came after a time.
type arrivals struct {
	After time.Time
	Count int
}

// doorPage offers the times at which a flood may have begun: the latest minutes in which seats came.
func (s *Site) doorPage(w http.ResponseWriter, r *http.Request, _ audit.Actor) {
	const mostRows = 30
	found, err := s.Catalog.Workshop(r.PathValue("name"))
	if err != nil {
		s.failed(w, err)
		return
	}
	all := s.Seats.Matching(found.Name, api.SeatFilter{})
	view := doorView{Workshop: found, Seats: len(all), Unused: len(s.Seats.Matching(found.Name, api.SeatFilter{Unused: true}))}
	for i, held := range all {
		minute := held.CreatedAt.Truncate(time.Minute)
		if last := i == len(all)-1 || all[i+1].CreatedAt.Before(minute); last && len(view.Since) < mostRows {
			view.Since = append(view.Since, arrivals{minute, i + 1})
		}
	}
	s.Pages.Render(w, http.StatusOK, "admin-door", view)
}

func (s *Site) setLock(w http.ResponseWriter, r *http.Request, by audit.Actor) {
	name, locked := r.PathValue("name"), r.PostFormValue("locked") == "true"
	if _, err := s.Catalog.LockWorkshop(name, locked); err != nil {
		s.failed(w, err)
		return
	}
	s.Audit.Record(by, audit.LockAction(locked), name, "")
	s.toDoor(w, r)
}

func (s *Site) removeSeats(w http.ResponseWriter, r *http.Request, by audit.Actor) {
	filter := api.SeatFilter{Unused: r.PostFormValue("unused") == "true"}
	if text := r.PostFormValue("after"); text != "" {
		after, err := time.Parse(time.RFC3339, text)
		if err != nil {
			s.failed(w, &api.Error{Status: http.StatusBadRequest, Detail: "That is not a time, such as 2027-03-01T09:00:00Z."})
			return
		}
		filter.After = &after
	}
	removed, err := s.Seats.Remove(r.PathValue("name"), filter, by.Name)
	if len(removed) > 0 {
		s.Audit.Record(by, "remove seats", r.PathValue("name"), seat.DescribeRemoval(filter, len(removed)))
	}
	if err != nil {
		s.failed(w, err)
		return
	}
	s.toDoor(w, r)
}

func (s *Site) toDoor(w http.ResponseWriter, r *http.Request) {
	pages.Redirect(w, r, s.Pages.Base+panelPath+"/workshops/"+r.PathValue("name")+"/door")
}
