// Package web is what a participant's browser sees: the login, the hub's own
// pages, and the gate in front of each sandbox.
package web

import (
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/auth"
	"github.com/sandhub/sandhub/hubserver/internal/catalog"
	"github.com/sandhub/sandhub/hubserver/internal/proxy"
	"github.com/sandhub/sandhub/hubserver/internal/seat"
)

// Options are what a Site is built from.
type Options struct {
	URL     *url.URL
	Catalog *catalog.Catalog
	Seats   *seat.Seats
	Log     *slog.Logger

	// Isolated is false for the process runner, which enforces no limit.
	Isolated bool
}

// A Site serves the hub's URL.
type Site struct {
	Options
	routes      http.Handler
	proxy       *proxy.Proxy
	crossOrigin http.CrossOriginProtection
	seatCookie  auth.Cookie
	nonceCookie auth.Cookie
}

const maxFormSize = 16 << 10

// New adds the pages to mux, and returns the handler for it and for /user/.
func New(opts Options, mux *http.ServeMux) *Site {
	secure := opts.URL.Scheme == "https"
	s := &Site{
		Options:     opts,
		routes:      mux,
		seatCookie:  auth.NewCookie("seat", secure, 30*24*time.Hour),
		nonceCookie: auth.NewCookie("nonce", secure, 24*time.Hour),
	}
	s.proxy = &proxy.Proxy{Scheme: opts.URL.Scheme, Log: opts.Log, Failed: s.appFailed}

	pages := http.NewServeMux()
	pages.HandleFunc("GET /hub/health", health)
	pages.Handle("GET /hub/static/", staticFiles())
	pages.HandleFunc("GET /hub/login", s.loginPage)
	pages.HandleFunc("POST /hub/login", s.login)
	pages.HandleFunc("GET /hub/logout", s.logoutLink)
	pages.HandleFunc("POST /hub/logout", s.logout)
	pages.HandleFunc("GET /hub/home", s.seated(s.home))
	pages.HandleFunc("GET /hub/progress", s.seated(s.progress))
	pages.HandleFunc("POST /hub/restart", s.seated(s.restart))
	pages.HandleFunc("GET /hub/{$}", s.toLogin)
	pages.HandleFunc("GET /hub", s.toLogin)
	pages.HandleFunc("GET /{$}", s.toLogin)
	pages.HandleFunc("GET /", s.notFound)
	mux.Handle("/", s.crossOrigin.Handler(http.MaxBytesHandler(pages, maxFormSize)))
	return s
}

// ServeHTTP routes /user/ by hand, since a ServeMux would redirect paths with
// "//" or "..", which are the app's business.
func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if rest, ok := strings.CutPrefix(r.URL.EscapedPath(), "/user/"); ok {
		s.gate(w, r, rest)
		return
	}
	s.routes.ServeHTTP(w, r)
}

func health(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write([]byte("ok\n"))
}

func (s *Site) toLogin(w http.ResponseWriter, r *http.Request) { redirect(w, r, "/hub/login") }

func redirect(w http.ResponseWriter, r *http.Request, location string) {
	status := http.StatusFound
	if r.Method == http.MethodPost {
		status = http.StatusSeeOther
	}
	// Not http.Redirect, which cleans the path.
	w.Header().Set("Location", location)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
}

// origin is what a page of the hub has for its Origin header.
func (s *Site) origin(r *http.Request) string {
	if s.URL.Scheme == "https" {
		return "https://" + s.URL.Host
	}
	return "http://" + r.Host
}
