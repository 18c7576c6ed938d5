package web

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"

	"github.com/sandhub/sandhub/hubserver/internal/auth"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
)

const userRedirect = "/hub/user-redirect/"

// addJupyterHubRoutes adds what JupyterHub's apps send a browser to.
func (s *Site) addJupyterHubRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET /hub/api/oauth2/authorize", s.requireSeat(s.authorize))
	mux.HandleFunc("GET /hub/spawn", s.requireSeat(s.spawn))
	mux.HandleFunc("GET /hub/spawn/", s.requireSeat(s.spawn))
	mux.HandleFunc("GET "+userRedirect, s.toOwnSandbox)
	mux.HandleFunc("GET /user-redirect/", func(w http.ResponseWriter, r *http.Request) {
		pages.Redirect(w, r, s.Pages.Base+"/hub"+r.URL.RequestURI())
	})
	mux.HandleFunc("GET /hub/user/", func(w http.ResponseWriter, r *http.Request) {
		pages.Redirect(w, r, s.Pages.Base+strings.TrimPrefix(r.URL.RequestURI(), "/hub"))
	})
	mux.HandleFunc("GET /hub/logo", func(w http.ResponseWriter, r *http.Request) {
		pages.Redirect(w, r, s.Pages.Base+"/hub/static/logo.svg")
	})
}

// authorize gives a code only for the browser's own sandbox, and sends it only there.
func (s *Site) authorize(w http.ResponseWriter, r *http.Request, held holder) {
	box, query := held.Sandbox(), r.URL.Query()
	if box == nil || query.Get("client_id") != box.ClientID() {
		s.message(w, http.StatusForbidden, "That is not your sandbox", "Only a sandbox's owner can log in to its app.")
		return
	}
	callback := strings.TrimPrefix(query.Get("redirect_uri"), s.origin(r))
	if query.Get("response_type") != "code" || (callback != "" && callback != box.CallbackPath()) {
		s.message(w, http.StatusBadRequest, "The app's login is not valid", "It must ask for a code, at "+box.CallbackPath()+".")
		return
	}
	answer := url.Values{"code": {s.Codes.Issue(box.ID)}}
	if query.Has("state") {
		answer.Set("state", query.Get("state"))
	}
	pages.Redirect(w, r, box.CallbackPath()+"?"+answer.Encode())
}

func (s *Site) spawn(w http.ResponseWriter, r *http.Request, held holder) {
	if !held.visiting {
		if _, err := held.Start(); err != nil {
			s.failed(w, err)
			return
		}
	}
	pages.Redirect(w, r, s.landingPath(held.Seat))
}

func (s *Site) toOwnSandbox(w http.ResponseWriter, r *http.Request) {
	held := s.holderOf(r)
	if held.Seat == nil {
		pages.Redirect(w, r, s.hubURL(r)+"/hub/login?"+url.Values{"next": {s.Pages.Base + r.URL.RequestURI()}}.Encode())
		return
	}
	pages.Redirect(w, r, s.userPath+held.Name+"/"+strings.TrimPrefix(r.URL.RequestURI(), userRedirect))
}

// giveSessionID sets the cookie on which Jupyter keys its XSRF token. Without
// it, a participant whose address changes is refused.
func (s *Site) giveSessionID(w http.ResponseWriter, r *http.Request) {
	if _, err := r.Cookie(auth.SessionIDCookie); err == nil {
		return
	}
	cookie := &http.Cookie{
		Name: auth.SessionIDCookie, Value: rand.Text(), Path: "/", MaxAge: int(seatCookieLife.Seconds()),
		Secure: s.Config.Secure(), HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}
	http.SetCookie(w, cookie)
	r.AddCookie(cookie)
}
