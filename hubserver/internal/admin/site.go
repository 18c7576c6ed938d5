// Package admin serves the admin's login and pages, on an origin that never
// serves a sandbox.
package admin

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/audit"
	"github.com/sandhub/sandhub/hubserver/internal/auth"
	"github.com/sandhub/sandhub/hubserver/internal/catalog"
	"github.com/sandhub/sandhub/hubserver/internal/compute"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/hubserver/internal/seat"
	"github.com/sandhub/sandhub/hubserver/internal/signin"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/hubserver/internal/usage"
	"github.com/sandhub/sandhub/internal/config"
)

// Options are what a Site is built from.
type Options struct {
	Config  *config.Config
	Catalog *catalog.Catalog
	Fleet   *fleet.Fleet
	Seats   *seat.Seats
	Compute *compute.Service
	Ledger  *usage.Ledger
	Store   *store.Store
	Pages   *pages.Pages
	Audit   audit.Log
	Log     *slog.Logger

	// VisitURL returns a link that opens a seat's sandbox, with no admin power.
	VisitURL func(*http.Request, *seat.Seat) string

	// JoinURL returns where participants log in, as the admin's browser would find it.
	JoinURL func(*http.Request) string
}

// A Site is the admin's origin.
type Site struct {
	Options
	routes   http.Handler
	cookie   auth.Cookie
	throttle auth.Throttle
	oidc     *signin.OIDC // nil unless admins sign in by group
	gauges   gauges

	ctx        context.Context
	cancel     context.CancelFunc
	working    sync.WaitGroup
	restarting sync.Mutex // held while all that have drifted are restarted
}

const panelPath = "/hub/admin"

// New builds a Site, which must be closed.
func New(opts Options) *Site {
	s := &Site{Options: opts, cookie: auth.NewCookie("admin", opts.Config.Secure(), sessionLife)}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	if opts.Config.AdminsByOIDC() {
		s.oidc = signin.New(opts.Config, opts.Config.AdminURL.String(), opts.Store.Secret)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /hub/static/", pages.Static())
	mux.HandleFunc("GET /hub/login", s.loginPage)
	mux.HandleFunc("POST /hub/login", s.login)
	mux.HandleFunc("POST /hub/logout", s.logout)
	if s.oidc != nil {
		mux.HandleFunc("GET /hub/oidc", s.beginSignIn)
		mux.HandleFunc("GET "+signin.CallbackPath, s.finishSignIn)
	}
	mux.HandleFunc("GET "+panelPath, s.requireAdmin(s.panel))
	mux.HandleFunc("GET "+panelPath+"/audit", s.requireAdmin(s.auditPage))
	mux.HandleFunc("GET "+panelPath+"/usage", s.requireAdmin(s.usagePage))
	mux.HandleFunc("POST "+panelPath+"/sandboxes/{id}/stop", s.requireAdmin(s.stopSandbox))
	mux.HandleFunc("GET "+panelPath+"/workshops/{name}", s.requireAdmin(s.slide))
	mux.HandleFunc("GET "+panelPath+"/workshops/{name}/door", s.requireAdmin(s.doorPage))
	mux.HandleFunc("POST "+panelPath+"/workshops/{name}/lock", s.requireAdmin(s.setLock))
	mux.HandleFunc("POST "+panelPath+"/workshops/{name}/remove", s.requireAdmin(s.removeSeats))
	mux.HandleFunc("GET "+panelPath+"/drifted", s.requireAdmin(s.confirmRestarts))
	mux.HandleFunc("POST "+panelPath+"/drifted", s.requireAdmin(s.restartDrifted))
	mux.HandleFunc("POST "+panelPath+"/seats/{name}/{action}", s.requireAdmin(s.actOnSeat))
	s.routes = http.StripPrefix(opts.Pages.Base, pages.GuardForms(mux))
	s.working.Go(s.carryOutRestarts)
	return s
}

// Close waits for what the site does in the background.
func (s *Site) Close() {
	s.cancel()
	s.working.Wait()
}

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A sandbox's page is on the same site, so the browser would lend it the cookie.
	// It may neither load anything from here, nor keep a handle on a window of ours.
	w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	if path := r.URL.Path; path == "/" || path == s.Pages.Base || path == s.Pages.Base+"/" {
		s.toPanel(w, r)
		return
	}
	s.routes.ServeHTTP(w, r)
}

func (s *Site) toPanel(w http.ResponseWriter, r *http.Request) {
	pages.Redirect(w, r, s.Pages.Base+panelPath)
}

func (s *Site) failed(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		status = refusal.Status
	}
	s.Pages.Say(w, status, pages.Message{Title: "That did not work", Text: err.Error(), Link: panelPath, Label: "Back to the panel"})
}
