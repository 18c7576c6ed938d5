// Package gateway serves the few routes that are meant for sandboxes. They are
// reachable only through the runner, and nothing else of the hub is.
package gateway

import (
	"encoding/json"
	"net/http"

	"github.com/sandhub/sandhub/hubserver/internal/auth"
	"github.com/sandhub/sandhub/hubserver/internal/cloud"
	"github.com/sandhub/sandhub/hubserver/internal/compute"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/queries"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const maxBody = 256 << 10 // a query of the greatest length, escaped

// A Gateway is a [sandbox.Gateway].
type Gateway struct {
	fleet   *fleet.Fleet
	compute *compute.Service
	queries *queries.Service
	codes   *auth.Tickets
	routes  *http.ServeMux
}

// New returns the gateway to a fleet's hub. It redeems the OAuth codes that
// the hub's pages issue.
func New(f *fleet.Fleet, notebooks *compute.Service, sql *queries.Service, codes *auth.Tickets) *Gateway {
	g := &Gateway{fleet: f, compute: notebooks, queries: sql, codes: codes, routes: http.NewServeMux()}
	g.routes.HandleFunc("GET /hub/api/sandbox", g.requireToken(fleet.Secret, func(w http.ResponseWriter, _ *http.Request, s *fleet.Sandbox) {
		answer(w, http.StatusOK, identity{ID: s.ID, Owner: s.Owner, Profile: s.Profile.Name})
	}))
	g.routes.HandleFunc("POST /hub/api/query", g.requireToken(fleet.Secret, g.query))
	g.routes.HandleFunc("POST "+cloud.TokenPath, g.storageToken)
	g.addJupyterHubRoutes()
	return g
}

type identity struct {
	ID      string `json:"id"`
	Owner   string `json:"owner"`
	Profile string `json:"profile"`
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-JupyterHub-Version", jupyterHubVersion)
	http.MaxBytesHandler(g.routes, maxBody).ServeHTTP(w, r)
}

// Refused implements [sandbox.Gateway].
func (g *Gateway) Refused(id, destination string) {
	if s := g.fleet.Live(id); s != nil {
		s.NoteRefusal(destination)
	}
}

// requireToken lets a request through if it has one of the calling sandbox's tokens.
func (g *Gateway) requireToken(purpose fleet.Purpose, next func(http.ResponseWriter, *http.Request, *fleet.Sandbox)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s := g.caller(r, purpose, auth.Bearer(r)); s != nil {
			next(w, r, s)
		} else {
			writeError(w, http.StatusForbidden, "That is not a token of this sandbox.")
		}
	}
}

// caller returns the sandbox that a token belongs to, unless the runner saw the
// request come from another.
func (g *Gateway) caller(r *http.Request, purpose fleet.Purpose, token string) *fleet.Sandbox {
	s := g.fleet.WithToken(purpose, token)
	if from := r.Header.Get(sandbox.CallerHeader); s == nil || (from != "" && from != s.ID) {
		return nil
	}
	return s
}

type refusal struct {
	Status  int    `json:"status"`
	Message string `json:"message"`
}

func writeError(w http.ResponseWriter, status int, message string) {
	answer(w, status, refusal{status, message})
}

func answer[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
