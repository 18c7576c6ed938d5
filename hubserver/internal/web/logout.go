package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/sandhub/sandhub/hubserver/internal/auth"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/internal/config"
)

type logoutView struct {
	CanReturn bool // by signing in again
}

// logoutLink acts on a plain GET, which is what JupyterHub's apps send, unless another site
// may have sent the browser here. Somebody with an account is asked, who would expect to keep their files.
func (s *Site) logoutLink(w http.ResponseWriter, r *http.Request) {
	if held := s.holderOf(r); held.Seat != nil && !held.visiting && (!s.meantByOwner(r) || (held.CanResume() && pages.IsNavigation(r))) {
		s.Pages.Render(w, http.StatusOK, "logout", logoutView{CanReturn: held.CanResume()})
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
		s.leaveNothing(w, r)
		s.message(w, http.StatusOK, "Your visit has ended", "The participant keeps their sandbox. You can close this tab.")
		return
	}
	var err error
	outcome := "left"
	if r.PostFormValue("keep") != "" && held.CanResume() {
		outcome, err = "kept", held.Vacate()
	} else {
		err = held.Delete("Its owner logged out.")
	}
	if err != nil {
		s.failed(w, err)
		return
	}
	s.seatCookie.Clear(w)
	s.leaveNothing(w, r)
	pages.Redirect(w, r, s.hubURL(r)+"/hub/login?"+outcome)
}

// leaveNothing clears what a sandbox has left in the browser, on this origin. It names the
// cookies one by one, since the header would clear those of every site in the domain.
func (s *Site) leaveNothing(w http.ResponseWriter, r *http.Request) {
	const mostCookies = 100
	w.Header().Set("Clear-Site-Data", `"cache", "storage"`)
	cookies := r.Cookies()
	for _, cookie := range cookies[:min(len(cookies), mostCookies)] {
		if auth.IsHubCookie(cookie.Name) {
			continue
		}
		for _, path := range slices.Compact([]string{"/", s.Pages.Base + "/"}) {
			http.SetCookie(w, &http.Cookie{Name: cookie.Name, Path: path, MaxAge: -1, Secure: s.Config.Secure()})
		}
	}
}
