package web

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/hubserver/internal/seat"
	"github.com/sandhub/sandhub/internal/definition/workshop"
)

type loginView struct {
	Problem string
	Key     string // as it was typed
	Notice  string
	Next    string
	Admins  bool
	SignIn  bool // with OIDC
	Keyless bool // signing in leads to a workshop by itself

	// Onward is where the browser belongs, unless the link that it followed has a key. Only the page can see that.
	Onward string

	Seat *seatToLeave

	// Forget has the page clear the browser's storage, which no header can do without HTTPS.
	Forget bool
}

// A seatToLeave is the one that a browser has, and would lose by joining another workshop.
type seatToLeave struct {
	Name, Workshop string
	LosesFiles     bool
	Asked          bool // the form now confirms it
}

var loginNotices = map[string]string{
	"left": "You have left, and your sandbox is deleted.",
	"kept": "You have logged out. Your sandbox keeps its files until it has been idle for too long, so sign in again before then.",
	"gone": "This browser no longer has a seat. Either that was opened in another browser, or it has ended and its files are deleted.",
}

func (s *Site) loginViewOf(r *http.Request) loginView {
	view := loginView{
		Key: r.PostFormValue("key"), Next: s.nextOf(r), Admins: s.Config.HasAdmins(),
		SignIn: s.oidc != nil, Keyless: s.oidc != nil && s.Config.OIDC.Workshop != "",
	}
	if held := s.ownSeat(r); held != nil {
		view.Seat = &seatToLeave{Name: held.Name, Workshop: held.Workshop, LosesFiles: losesFiles(held)}
		return view
	}
	for outcome, notice := range loginNotices {
		if r.URL.Query().Has(outcome) {
			view.Notice, view.Forget = notice, true
		}
	}
	return view
}

func (s *Site) showLogin(w http.ResponseWriter, r *http.Request, status int, problem string) {
	view := s.loginViewOf(r)
	view.Problem = problem
	s.Pages.Render(w, status, "login", view)
}

// nextOf returns where in the sandbox a link wanted to go before the login.
func (s *Site) nextOf(r *http.Request) string {
	const most = 1024 // it travels in a cookie
	if next := r.FormValue("next"); len(next) <= most && strings.HasPrefix(next, s.Pages.Base+userRedirect) {
		return next
	}
	return ""
}

// ownSeat returns the seat that a browser has, other than as a visitor, or nil.
func (s *Site) ownSeat(r *http.Request) *seat.Seat {
	if held := s.holderOf(r); !held.visiting {
		return held.Seat
	}
	return nil
}

func losesFiles(held *seat.Seat) bool {
	box := held.Sandbox()
	return box != nil && box.Status().Running() && !held.CanResume()
}

// onward returns where a browser that has logged in belongs, or "".
func (s *Site) onward(r *http.Request) string {
	if held := s.ownSeat(r); held != nil {
		if found, err := s.Catalog.Workshop(held.Workshop); err == nil && !workshop.Over(found) {
			return s.landingPath(held)
		}
	}
	if _, found, ok := s.pending(r); ok && !workshop.Over(found) {
		return s.Pages.Base + "/hub/join"
	}
	return ""
}

func (s *Site) loginPage(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("admin") {
		s.toAdmin("/hub/login")(w, r)
		return
	}
	view := s.loginViewOf(r)
	if view.Notice != "" { // whoever was here has gone, and their unfinished login with them
		s.passCookie.Clear(w)
	} else if !r.URL.Query().Has("another") {
		view.Onward = s.onward(r)
	}
	if view.Onward != "" && !pages.IsNavigation(r) {
		pages.Redirect(w, r, view.Onward)
		return
	}
	if s.holderOf(r).Seat == nil && s.seatCookie.Value(r) != "" { // its seat has gone, and nobody logged out here
		view.Notice, view.Forget = cmp.Or(view.Notice, loginNotices["gone"]), true
		s.seatCookie.Clear(w)
		s.leaveNothing(w, r)
	}
	if s.nonce(r) == "" {
		s.nonceCookie.Set(w, rand.Text())
	}
	s.Pages.Render(w, http.StatusOK, "login", view)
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
	p := pendingLogin{Entrant: seat.Entrant{Nonce: s.nonce(r)}, Next: s.nextOf(r)}
	keyless := signIn && strings.TrimSpace(key) == "" && s.Config.OIDC.Workshop != ""
	right, throttled := keyless, false
	if keyless {
		p.Workshop = s.Config.OIDC.Workshop
	} else {
		right, throttled = s.throttle.Try(w, r, func() bool {
			found, ok := s.Catalog.WorkshopWithKey(key)
			p.Workshop = found.Name
			return ok
		})
	}
	if held := s.ownSeat(r); held != nil && !s.mayLeave(w, r, held, right, &p) {
		return
	}
	switch {
	case keyless:
		s.beginSignIn(w, r, p)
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

// mayLeave reports whether the login of a browser that has a seat goes on, and answers it if not.
func (s *Site) mayLeave(w http.ResponseWriter, r *http.Request, held *seat.Seat, right bool, p *pendingLogin) bool {
	switch {
	case (right && p.Workshop == held.Workshop) || (!right && !pages.IsNavigation(r) && s.onward(r) != ""):
		pages.Redirect(w, r, s.landingPath(held))
		return false
	case right && losesFiles(held) && r.PostFormValue("leave") != held.Name:
		view := s.loginViewOf(r)
		if view.Seat != nil {
			view.Seat.Asked = true
		}
		s.Pages.Render(w, http.StatusConflict, "login", view)
		return false
	}
	p.Leaves, p.Warned = held.Name, r.PostFormValue("leave") == held.Name
	return true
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
