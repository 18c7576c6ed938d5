package admin

import (
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/audit"
	"github.com/sandhub/sandhub/hubserver/internal/auth"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/hubserver/internal/store"
)

const sessionLife = 24 * time.Hour

// hash includes the admin key, so that changing it ends every session.
func (s *Site) hash(cookie string) []byte {
	sum := sha256.Sum256([]byte(cookie + "\x00" + s.Config.Secrets.AdminKey))
	return sum[:]
}

func actor(r *http.Request, name string) audit.Actor {
	return audit.Actor{Name: "admin " + name, Address: auth.ClientAddr(r).String()}
}

// requireAdmin lets only an admin through.
func (s *Site) requireAdmin(next func(http.ResponseWriter, *http.Request, audit.Actor)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		session, err := s.Store.AdminSession(s.hash(s.cookie.Value(r)))
		switch {
		case err != nil:
			s.failed(w, err)
		case !s.isStillAdmin(session):
			pages.Redirect(w, r, s.Pages.Base+"/hub/login")
		default:
			next(w, r, actor(r, session.Name))
		}
	}
}

type loginView struct {
	Problem, Name string
	ByKey, SignIn bool
}

func (s *Site) showLogin(w http.ResponseWriter, r *http.Request, status int, problem string) {
	s.Pages.Render(w, status, "admin-login", loginView{
		Problem: problem, Name: r.PostFormValue("username"), ByKey: s.Config.AdminsByKey(), SignIn: s.oidc != nil,
	})
}

func (s *Site) loginPage(w http.ResponseWriter, r *http.Request) {
	if session, _ := s.Store.AdminSession(s.hash(s.cookie.Value(r))); s.isStillAdmin(session) {
		s.toPanel(w, r)
		return
	}
	s.showLogin(w, r, http.StatusOK, "")
}

// isStillAdmin reports whether a session's admin still is one, as far as the config tells.
func (s *Site) isStillAdmin(session *store.AdminSession) bool {
	if session != nil && session.ByKey {
		return slices.Contains(s.Config.Admins, session.Name)
	}
	return session != nil && s.oidc != nil
}

func (s *Site) login(w http.ResponseWriter, r *http.Request) {
	name := strings.ToLower(strings.TrimSpace(r.PostFormValue("username")))
	right, throttled := s.throttle.Try(w, r, func() bool {
		return auth.Matches(strings.TrimSpace(r.PostFormValue("key")), s.Config.Secrets.AdminKey) && slices.Contains(s.Config.Admins, name)
	})
	switch {
	case throttled:
		s.showLogin(w, r, http.StatusTooManyRequests, "Too many wrong keys have come from your network. Try again in a moment.")
	case !right:
		s.Log.Warn("an admin's login was refused", "address", auth.ClientAddr(r))
		s.showLogin(w, r, http.StatusForbidden, "That name or that key is wrong.")
	default:
		s.beginSession(w, r, name, true)
	}
}

func (s *Site) beginSession(w http.ResponseWriter, r *http.Request, name string, byKey bool) {
	cookie := rand.Text()
	if err := s.Store.AddAdminSession(store.AdminSession{CookieHash: s.hash(cookie), Name: name, ByKey: byKey, ExpiresAt: time.Now().Add(sessionLife)}); err != nil {
		s.failed(w, err)
		return
	}
	s.Audit.Record(actor(r, name), "log in", name, "")
	s.cookie.Set(w, cookie)
	s.toPanel(w, r)
}

func (s *Site) beginSignIn(w http.ResponseWriter, r *http.Request) {
	provider, err := s.oidc.Begin(w, r, "")
	if err != nil {
		s.Log.Error("could not begin a sign-in", "error", err)
		s.showLogin(w, r, http.StatusBadGateway, "The sign-in service does not answer. The hub's log says more.")
		return
	}
	pages.Redirect(w, r, provider)
}

func (s *Site) finishSignIn(w http.ResponseWriter, r *http.Request) {
	switch who, _, err := s.oidc.Finish(w, r); {
	case err != nil:
		s.Log.Warn("a sign-in failed", "error", err)
		s.showLogin(w, r, http.StatusForbidden, "Signing in did not work. The hub's log says more.")
	case !s.oidc.IsAdmin(who):
		s.showLogin(w, r, http.StatusForbidden, who.Name+" is in none of the admin groups.")
	default:
		s.beginSession(w, r, who.Name, false)
	}
}

func (s *Site) logout(w http.ResponseWriter, r *http.Request) {
	if err := s.Store.DeleteAdminSession(s.hash(s.cookie.Value(r))); err != nil {
		s.failed(w, err)
		return
	}
	s.cookie.Clear(w)
	s.toPanel(w, r)
}
