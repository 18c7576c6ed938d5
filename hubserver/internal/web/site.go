// Package web is what a participant's browser sees: the login, the hub's own
// pages, and the gate in front of each sandbox.
package web

import (
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/auth"
	"github.com/sandhub/sandhub/hubserver/internal/budget"
	"github.com/sandhub/sandhub/hubserver/internal/catalog"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/hubserver/internal/proxy"
	"github.com/sandhub/sandhub/hubserver/internal/seat"
	"github.com/sandhub/sandhub/hubserver/internal/signin"
	"github.com/sandhub/sandhub/hubserver/internal/tools"
	"github.com/sandhub/sandhub/internal/config"
)

// Options are what a Site is built from.
type Options struct {
	Config  *config.Config
	Catalog *catalog.Catalog
	Seats   *seat.Seats
	Pages   *pages.Pages
	Signer  auth.Signer
	Codes   *auth.Tickets // OAuth codes, which the gateway redeems
	API     http.Handler
	Budget  *budget.Budget
	Metrics prometheus.Registerer
	Log     *slog.Logger
}

// A Site serves the hub's URL and, with sandbox_domain, each seat's origin.
type Site struct {
	Options
	routes      http.Handler
	userPath    string
	toolsPath   string
	tools       tools.Tools
	proxy       *proxy.Proxy
	crossOrigin http.CrossOriginProtection
	oidc        *signin.OIDC
	entries     *auth.Tickets
	throttle    auth.Throttle
	logins      *prometheus.CounterVec

	seatCookie  auth.Cookie
	nonceCookie auth.Cookie
	passCookie  auth.Cookie
}

// New builds a Site.
func New(opts Options) *Site {
	secure := opts.Config.Secure()
	s := &Site{
		Options:     opts,
		userPath:    opts.Pages.Base + "/user/",
		toolsPath:   opts.Pages.Base + "/tools/",
		tools:       tools.Tools{Log: opts.Log},
		oidc:        signin.New(opts.Config, opts.Config.URL.String(), opts.Signer),
		entries:     auth.NewTickets(30 * time.Second),
		seatCookie:  auth.NewCookie("seat", secure, seatCookieLife),
		nonceCookie: auth.NewCookie("nonce", secure, 24*time.Hour),
		passCookie:  auth.NewCookie("pass", secure, passLife),
		logins: promauto.With(opts.Metrics).NewCounterVec(
			prometheus.CounterOpts{Name: "sandhub_logins_total", Help: "Tries of a workshop's key."}, []string{"result"}),
	}
	s.proxy = &proxy.Proxy{Scheme: opts.Config.URL.Scheme, Log: opts.Log, Failed: s.appFailed}

	hub := http.NewServeMux()
	hub.HandleFunc("GET /hub/health", health)
	hub.Handle("GET /hub/static/", pages.Static())
	hub.HandleFunc("GET /hub/websocket-check", websocketCheck)
	hub.HandleFunc("GET /hub/login", s.atHub(s.loginPage))
	hub.HandleFunc("POST /hub/login", s.atHub(s.login))
	hub.HandleFunc("GET "+signin.CallbackPath, s.atHub(s.finishSignIn))
	hub.HandleFunc("GET /hub/join", s.atHub(s.joinPage))
	hub.HandleFunc("POST /hub/join", s.atHub(s.joinPage))
	hub.HandleFunc("GET /hub/admin", s.toAdmin("/hub/admin"))
	hub.HandleFunc("GET /hub/enter/{ticket}", s.enter)
	hub.HandleFunc("GET /hub/logout", s.logoutLink)
	hub.HandleFunc("POST /hub/logout", s.logout)
	hub.HandleFunc("GET /hub/home", s.requireSeat(s.home))
	hub.HandleFunc("GET /hub/progress", s.requireSeat(s.progress))
	hub.HandleFunc("GET /hub/watch", s.requireSeat(s.watch))
	hub.HandleFunc("GET /hub/download", s.requireSeat(s.download))
	hub.HandleFunc("POST /hub/restart", s.requireSeat(s.restart))
	s.addJupyterHubRoutes(hub)
	hub.HandleFunc("GET /hub/{$}", s.toLogin)
	hub.HandleFunc("GET /hub", s.toLogin)
	hub.HandleFunc("GET /{$}", s.toLogin)
	hub.HandleFunc("GET /", s.notFound)

	all := http.NewServeMux()
	all.Handle("/api/", opts.API)
	all.Handle("/metrics", opts.API)
	all.Handle("/", pages.GuardForms(hub))
	s.routes = http.StripPrefix(opts.Pages.Base, all)
	return s
}

// ServeHTTP routes /user/ and /tools/ by hand, since a ServeMux would redirect paths with
// "//" or "..", which are the app's business.
func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := r.URL.EscapedPath()
	switch at := s.placeOf(r); {
	case at.port != 0:
		s.servePortOrigin(w, r, at)
	case strings.HasPrefix(path, s.userPath):
		s.gate(w, r, path[len(s.userPath):], s.serveApp)
	case strings.HasPrefix(path, s.toolsPath):
		s.gate(w, r, path[len(s.toolsPath):], s.serveTools)
	case strings.HasPrefix(path, s.Pages.Base+"/"):
		s.routes.ServeHTTP(w, r)
	case path == "/" || path == s.Pages.Base:
		s.toLogin(w, r)
	default:
		s.notFound(w, r)
	}
}

func health(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write([]byte("ok\n"))
}

func (s *Site) toLogin(w http.ResponseWriter, r *http.Request) {
	pages.Redirect(w, r, s.hubURL(r)+"/hub/login")
}

func (s *Site) message(w http.ResponseWriter, status int, title, text string) {
	s.Pages.Say(w, status, pages.Message{Title: title, Text: text, Link: "/hub/home", Label: "Back to the hub"})
}

func (s *Site) notFound(w http.ResponseWriter, _ *http.Request) {
	s.message(w, http.StatusNotFound, "There is no such page", "Check the address.")
}

func (s *Site) failed(w http.ResponseWriter, err error) { s.failedWithLink(w, err, "/hub/home") }

func (s *Site) failedWithLink(w http.ResponseWriter, err error, link string) {
	status, said := http.StatusServiceUnavailable, pages.Message{Link: link, Label: "Back to the hub"}
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		status, said.Title, said.Text = refusal.Status, "That cannot be done", refusal.Detail
	} else {
		s.Log.Error("a request failed", "error", err)
		said.Title, said.Text = "The hub could not do that", "It could not save the change, so nothing has changed. Try again in a moment."+tellInstructor
	}
	s.Pages.Say(w, status, said)
}
