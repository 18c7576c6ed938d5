package web

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/auth"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/hubserver/internal/seat"
)

const (
	seatCookieLife = 30 * 24 * time.Hour
	visitLife      = 2 * time.Hour
)

// A holder is a browser with access to a seat. An origin has one cookie for
// that, so a browser has access to one sandbox there at a time.
type holder struct {
	*seat.Seat
	visiting bool // it is an admin's, and may look but not end anything
	tenure   seat.Tenure
}

// sandbox returns nil if the browser has no seat.
func (h holder) sandbox() *fleet.Sandbox {
	if h.Seat == nil {
		return nil
	}
	return h.Sandbox()
}

// A grant gives access to a seat on one origin, in place of the owner's cookie.
type grant struct {
	Seat     string `json:"seat"`
	Port     int    `json:"port,omitempty"`
	Visiting bool   `json:"visiting,omitempty"`
	Next     string `json:"next,omitempty"`  // only in a ticket
	Owner    string `json:"owner,omitempty"` // the seat's tenure when it was made
}

// holderOf returns the browser's access on this origin. Its Seat is nil if it has none.
func (s *Site) holderOf(r *http.Request) holder {
	host := s.placeOf(r).label()
	// A browser lists cookies with longer paths first, so the hub's own is last.
	for _, value := range slices.Backward(s.seatCookie.Values(r)) {
		if !strings.Contains(value, ".") {
			if held, tenure := s.Seats.WithCookie(value); held != nil && host == "" {
				return holder{Seat: held, tenure: tenure}
			}
		} else if g, ok := auth.Unseal[grant](s.Signer, "grant@"+host, value); ok {
			if held := s.Seats.Named(g.Seat); held != nil {
				if tenure := held.Tenure(); g.Visiting || g.Owner == tenure.ID {
					return holder{held, g.Visiting, tenure}
				}
			}
		}
	}
	return holder{}
}

// VisitURL returns a link, good once, that gives an admin's browser access to a
// seat's sandbox. r is the admin's request.
func (s *Site) VisitURL(r *http.Request, held *seat.Seat) string {
	g := grant{Seat: held.Name, Visiting: true, Next: s.landingPath(held)}
	if s.Config.SandboxDomain != "" {
		return s.originOf(place{seat: held.Name}) + s.entryPath(g)
	}
	return strings.TrimSuffix(s.PublicURL(r), s.Pages.Base) + s.entryPath(g)
}

func (s *Site) entryPath(g grant) string { return s.Pages.Base + "/hub/enter/" + s.ticket(g) }

func (s *Site) ticket(g grant) string {
	encoded, _ := json.Marshal(g)
	return s.entries.Issue(string(encoded))
}

// enter turns a ticket into a cookie for this origin.
func (s *Site) enter(w http.ResponseWriter, r *http.Request) {
	text, ok := s.entries.Redeem(r.PathValue("ticket"))
	var g grant
	at := s.placeOf(r)
	if !ok || json.Unmarshal([]byte(text), &g) != nil || (s.Config.SandboxDomain != "" && at != place{g.Seat, g.Port}) {
		if at.port != 0 { // which has no pages of the hub's, and asks for a new ticket by itself
			pages.Redirect(w, r, "/")
		} else {
			s.message(w, http.StatusForbidden, "This link has been used", "It works once, for half a minute. Go back, and try again.")
		}
		return
	}
	host := at.label()
	next, life := g.Next, seatCookieLife
	if g.Next = ""; g.Visiting {
		life = visitLife
	}
	if host == "" {
		// The last sandbox on this origin may have left a service worker, or data for the next.
		w.Header().Set("Clear-Site-Data", `"storage"`)
	}
	s.seatCookie.Set(w, auth.Seal(s.Signer, "grant@"+host, life, g))
	pages.Redirect(w, r, next)
}

// requireSeat turns away a browser that holds no seat.
func (s *Site) requireSeat(next func(http.ResponseWriter, *http.Request, holder)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if held := s.holderOf(r); held.Seat == nil {
			s.askForLogin(w, r)
		} else {
			s.serveOnSeatBudget(w, r, held, func(r *http.Request) { next(w, r, held) })
		}
	}
}

// serveOnSeatBudget serves a request at the seat's expense, for as long as it takes.
func (s *Site) serveOnSeatBudget(w http.ResponseWriter, r *http.Request, held holder, serve func(*http.Request)) {
	if !held.Enter() {
		refuseOverBudget(w)
		return
	}
	defer held.Leave()
	r, lease := s.Budget.Admit(r, &held.Account)
	if lease == nil {
		refuseOverBudget(w)
		return
	}
	defer lease.Close()
	defer auth.LiftDeadlines(w, r)()
	if !held.visiting {
		// A browser that has lost the seat keeps nothing open.
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(held.tenure.Lasts, cancel)()
		r = r.WithContext(ctx)
	}
	serve(r)
}

func refuseOverBudget(w http.ResponseWriter) {
	w.Header().Set("Retry-After", "1")
	http.Error(w, "This seat has too many open requests, or too large ones. Close some tabs, and try again.", http.StatusTooManyRequests)
}

func (s *Site) askForLogin(w http.ResponseWriter, r *http.Request) {
	if wantsPage(r) {
		s.toLogin(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, "This needs the cookie of the seat's owner. Log in at "+s.hubURL(r)+"/hub/login.", http.StatusUnauthorized)
}

func wantsPage(r *http.Request) bool {
	mode := r.Header.Get("Sec-Fetch-Mode")
	return mode == "navigate" || (mode == "" && r.Header.Get("Upgrade") == "" && strings.Contains(r.Header.Get("Accept"), "text/html"))
}

// landingPath is where a seat's owner starts.
func (s *Site) landingPath(held *seat.Seat) string {
	prefix := s.userPath + held.Name + "/"
	if box := held.Sandbox(); box != nil && box.Profile.App != nil {
		return prefix + box.Profile.App.StartPath
	}
	return prefix
}
