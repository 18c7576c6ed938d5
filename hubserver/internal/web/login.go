package web

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/hubserver/internal/seat"
)

type loginView struct {
	Problem string
	Left    bool
	Next    string
	Admins  bool
	SignIn  bool // with OIDC
	Keyless bool // signing in leads to a workshop by itself
}

func (s *Site) showLogin(w http.ResponseWriter, r *http.Request, status int, problem string) {
	s.Pages.Render(w, status, "login", loginView{
		Problem: problem, Left: r.URL.Query().Has("left"), Next: s.nextOf(r), Admins: s.Config.HasAdmins(),
		SignIn: s.oidc != nil, Keyless: s.oidc != nil && s.Config.OIDC.Workshop != "",
	})
}

// nextOf returns where in the sandbox a link wanted to go before the login.
func (s *Site) nextOf(r *http.Request) string {
	const most = 1024 // it travels in a cookie
	if next := r.FormValue("next"); len(next) <= most && strings.HasPrefix(next, s.Pages.Base+userRedirect) {
		return next
	}
	return ""
}

// redirectIfSeated takes a browser that has a seat back to it.
func (s *Site) redirectIfSeated(w http.ResponseWriter, r *http.Request) bool {
	held := s.holderOf(r)
	if held.Seat == nil || held.visiting {
		return false
	}
	pages.Redirect(w, r, s.landingPath(held.Seat))
	return true
}

func (s *Site) loginPage(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("admin") {
		s.toAdmin("/hub/login")(w, r)
		return
	}
	if s.redirectIfSeated(w, r) {
		return
	}
	if s.nonce(r) == "" {
		s.nonceCookie.Set(w, rand.Text())
	}
	s.showLogin(w, r, http.StatusOK, "")
}

func (s *Site) nonce(r *http.Request) string {
	values := s.nonceCookie.Values(r)
	if len(values) != 1 || len(values[0]) != len(rand.Text()) {
		return ""
	}
	return values[0]
}

func (s *Site) login(w http.ResponseWriter, r *http.Request) {
	key, signIn := r.PostFormValue("key"), s.oidc != nil && r.PostFormValue("oidc") != ""
	if s.redirectIfSeated(w, r) {
		return
	}
	p := pendingLogin{Entrant: seat.Entrant{Nonce: s.nonce(r)}, Next: s.nextOf(r)}
	if signIn && strings.TrimSpace(key) == "" && s.Config.OIDC.Workshop != "" {
		p.Workshop = s.Config.OIDC.Workshop
		s.beginSignIn(w, r, p)
		return
	}

	var workshop api.Workshop
	right, throttled := s.throttle.Try(w, r, func() (ok bool) {
		workshop, ok = s.Catalog.WorkshopWithKey(key)
		return ok
	})
	switch p.Workshop = workshop.Name; {
	case throttled:
		s.logins.WithLabelValues("throttled").Inc()
		s.showLogin(w, r, http.StatusTooManyRequests, "Too many wrong keys have come from your network. Try again in a moment.")
	case !right && r.PostFormValue("username") != "" && s.Config.AdminsByKey():
		// A script's admin login. The admin key is looked at only on the admin's origin.
		w.Header().Set("Location", s.adminURL(r)+"/hub/login")
		w.WriteHeader(http.StatusTemporaryRedirect)
	case !right:
		s.logins.WithLabelValues("wrong").Inc()
		s.showLogin(w, r, http.StatusForbidden, "That is not the key of a workshop. Check it, and try again.")
	case signIn:
		s.logins.WithLabelValues("right").Inc()
		s.beginSignIn(w, r, p)
	default:
		s.logins.WithLabelValues("right").Inc()
		s.admit(w, r, p)
	}
}

func (s *Site) beginSignIn(w http.ResponseWriter, r *http.Request, p pendingLogin) {
	carried, _ := json.Marshal(p)
	provider, err := s.oidc.Begin(w, r, string(carried))
	if err != nil {
		s.Log.Error("could not begin a sign-in", "error", err)
		s.showLogin(w, r, http.StatusBadGateway, "The sign-in service does not answer. Try again in a moment.")
		return
	}
	pages.Redirect(w, r, provider)
}

func (s *Site) finishSignIn(w http.ResponseWriter, r *http.Request) {
	if s.oidc == nil {
		s.notFound(w, r)
		return
	}
	who, carried, err := s.oidc.Finish(w, r)
	var p pendingLogin
	if err == nil {
		err = json.Unmarshal([]byte(carried), &p)
	}
	switch p.Identity = who; {
	case err != nil:
		s.Log.Warn("a sign-in failed", "error", err)
		s.showLogin(w, r, http.StatusForbidden, "Signing in did not work. Try again.")
	case s.oidc.IsAdmin(who):
		s.toAdmin("/hub/oidc")(w, r)
	default:
		s.admit(w, r, p)
	}
}

// websocketCheck lets the login page see whether the network carries websockets.
func websocketCheck(w http.ResponseWriter, r *http.Request) {
	if conn, err := websocket.Accept(w, r, nil); err == nil {
		_ = conn.Write(r.Context(), websocket.MessageText, []byte("ok"))
		_ = conn.Close(websocket.StatusNormalClosure, "")
	}
}
