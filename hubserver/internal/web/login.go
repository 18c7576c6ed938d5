package web

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"

	"github.com/sandhub/sandhub/hubserver/internal/seat"
	"github.com/sandhub/sandhub/internal/config"
)

// seatOf returns the seat that the browser holds, or nil.
func (s *Site) seatOf(r *http.Request) *seat.Seat {
	values := s.seatCookie.Values(r)
	// A browser lists cookies with longer paths first, so the hub's own is last.
	for i := len(values) - 1; i >= 0; i-- {
		if held := s.Seats.WithCookie(values[i]); held != nil {
			return held
		}
	}
	return nil
}

// seated turns away a browser that holds no seat.
func (s *Site) seated(next func(http.ResponseWriter, *http.Request, *seat.Seat)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch held := s.seatOf(r); {
		case held == nil:
			s.turnAway(w, r)
		case !held.Enter():
			tooMany(w)
		default:
			defer held.Leave()
			next(w, r, held)
		}
	}
}

func (s *Site) turnAway(w http.ResponseWriter, r *http.Request) {
	if wantsPage(r) {
		s.toLogin(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, "This needs the cookie of the seat's owner. Log in at /hub/login.", http.StatusUnauthorized)
}

func wantsPage(r *http.Request) bool {
	mode := r.Header.Get("Sec-Fetch-Mode")
	return mode == "navigate" || (mode == "" && r.Header.Get("Upgrade") == "" && strings.Contains(r.Header.Get("Accept"), "text/html"))
}

type loginView struct {
	Problem string
	Left    bool
}

func (s *Site) loginPage(w http.ResponseWriter, r *http.Request) {
	if held := s.seatOf(r); held != nil {
		redirect(w, r, landing(held))
		return
	}
	if s.nonce(r) == "" {
		s.nonceCookie.Set(w, rand.Text())
	}
	s.render(w, http.StatusOK, "login", loginView{Left: r.URL.Query().Has("left")})
}

func (s *Site) nonce(r *http.Request) string {
	values := s.nonceCookie.Values(r)
	if len(values) != 1 || len(values[0]) != len(rand.Text()) {
		return ""
	}
	return values[0]
}

func (s *Site) login(w http.ResponseWriter, r *http.Request) {
	if held := s.seatOf(r); held != nil {
		redirect(w, r, landing(held))
		return
	}
	workshop, ok := s.Catalog.WorkshopWithKey(r.PostFormValue("key"))
	if !ok {
		s.render(w, http.StatusForbidden, "login", loginView{Problem: "That is not the key of a workshop. Check it, and try again."})
		return
	}
	login, err := s.Seats.Join(workshop.Name, s.nonce(r))
	if err != nil {
		s.failed(w, err)
		return
	}
	s.seatCookie.Set(w, login.Cookie)
	s.nonceCookie.Clear(w)
	redirect(w, r, landing(login.Seat))
}

// landing is where a seat's owner starts.
func landing(held *seat.Seat) string {
	box := held.Sandbox()
	switch {
	case box == nil:
		return "/user/" + held.Name + "/"
	case box.Profile.App == nil:
		return box.Prefix
	}
	return box.Prefix + box.Profile.App.StartPath
}

// logoutLink acts on a plain GET, which is what JupyterHub's apps send, unless
// another site may have sent the browser here.
func (s *Site) logoutLink(w http.ResponseWriter, r *http.Request) {
	if s.seatOf(r) != nil && !s.meantByOwner(r) {
		s.render(w, http.StatusOK, "logout", nil)
		return
	}
	s.logout(w, r)
}

func (s *Site) meantByOwner(r *http.Request) bool {
	if r.Method == http.MethodHead || r.Header.Get("Sec-Purpose") != "" {
		return false // a link preview or a prefetch
	}
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site == "same-origin" || site == "none"
	}
	if from := r.Referer(); from != "" {
		return strings.HasPrefix(from, s.origin(r)+"/")
	}
	// Browsers send Sec-Fetch-Site to every origin but plain HTTP on a network.
	browsersTell := s.URL.Scheme == "https" || config.IsLoopback((&url.URL{Host: r.Host}).Hostname())
	return browsersTell || !wantsPage(r)
}

func (s *Site) logout(w http.ResponseWriter, r *http.Request) {
	held := s.seatOf(r)
	if held == nil {
		s.toLogin(w, r)
		return
	}
	if err := held.Delete("Its owner logged out."); err != nil {
		s.failed(w, err)
		return
	}
	s.seatCookie.Clear(w)
	redirect(w, r, "/hub/login?left")
}
