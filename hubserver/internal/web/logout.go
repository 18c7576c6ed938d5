package web

import (
	"net/http"
	"strings"

	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/internal/config"
)

// logoutLink acts on a plain GET, which is what JupyterHub's apps send, unless
// another site may have sent the browser here.
func (s *Site) logoutLink(w http.ResponseWriter, r *http.Request) {
	if held := s.holderOf(r); held.Seat != nil && !held.visiting && !s.meantByOwner(r) {
		s.Pages.Render(w, http.StatusOK, "logout", nil)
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
	return s.Config.Secure() || config.IsLoopback(hostname(r)) || !wantsPage(r)
}

func (s *Site) logout(w http.ResponseWriter, r *http.Request) {
	held := s.holderOf(r)
	if held.Seat == nil {
		s.passCookie.Clear(w)
		s.toLogin(w, r)
		return
	}
	if held.visiting {
		s.seatCookie.Clear(w)
		s.message(w, http.StatusOK, "Your visit has ended", "The participant keeps their sandbox. You can close this tab.")
		return
	}
	if err := held.Delete("Its owner logged out."); err != nil {
		s.failed(w, err)
		return
	}
	s.seatCookie.Clear(w)
	pages.Redirect(w, r, s.hubURL(r)+"/hub/login?left")
}
