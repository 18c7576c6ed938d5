// Package tokenapi serves /api and /metrics, to callers with the hub's token, and
// /api/compute to those with a user's too.
package tokenapi

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/audit"
	"github.com/sandhub/sandhub/hubserver/internal/auth"
	"github.com/sandhub/sandhub/hubserver/internal/budget"
	"github.com/sandhub/sandhub/hubserver/internal/catalog"
	"github.com/sandhub/sandhub/hubserver/internal/compute"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/kernelgateway"
	"github.com/sandhub/sandhub/hubserver/internal/queries"
	"github.com/sandhub/sandhub/hubserver/internal/seat"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/hubserver/internal/token"
	"github.com/sandhub/sandhub/hubserver/internal/usage"
	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/definition/identity"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// API is what the handlers work on.
type API struct {
	Token   string
	Catalog *catalog.Catalog
	Fleet   *fleet.Fleet
	Seats   *seat.Seats
	Compute *compute.Service
	Tokens  *token.Tokens
	Budget  *budget.Budget
	Ledger  *usage.Ledger
	Queries *queries.Service
	Store   *store.Store
	Audit   audit.Log
	Metrics *prometheus.Registry
	Log     *slog.Logger

	spec   huma.API
	routes *http.ServeMux
}

// Handler serves the routes under a base path that has been stripped. Only the OpenAPI document needs no token.
func (a *API) Handler(base string) http.Handler {
	config := huma.DefaultConfig("sandhub", "1")
	config.OpenAPIPath, config.DocsPath, config.SchemasPath = "/api/openapi", "", ""
	config.CreateHooks = nil // they add a $schema field to every answer
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}

	if base != "" {
		config.Servers = []*huma.Server{{URL: base}}
	}

	routes := http.NewServeMux()
	a.spec, a.routes = humago.New(routes, config), routes
	a.addProfileRoutes()
	a.addWorkshopRoutes()
	a.addDoorRoutes()
	a.addSandboxRoutes()
	a.addInsideRoutes()
	a.addFileRoutes()
	a.addClusterRoutes()
	a.addTokenRoutes()
	a.addNotebookRoutes()
	a.addJobRoutes()
	a.addUsageRoute()
	a.addQueryRoutes()
	routes.Handle(kernelgateway.Prefix+"/", kernelgateway.Handler(a.Compute))
	route(a, "GET /api/audit", "List audit entries", func(_ context.Context, in *auditPage) (api.List[api.AuditEntry], error) {
		entries, err := a.Store.Audit(in.Before, 1000)
		return api.List[api.AuditEntry]{Items: append([]api.AuditEntry{}, entries...)}, err
	})
	routes.Handle("GET /metrics", a.metrics())
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeProblem(w, http.StatusNotFound, "The API has no route "+r.Method+" "+r.URL.Path+". See /api/openapi.json.")
	})

	mux := http.NewServeMux()
	mux.Handle("GET /api/openapi.json", routes)
	mux.Handle("GET /api/openapi.yaml", routes)
	mux.Handle("/", a.guard(routes))
	return mux
}

type auditPage struct {
	Before int64 `query:"before" doc:"Only entries with a lower sequence number."`
}

// record puts a change that succeeded into the audit log, and passes err on.
func (a *API) record(ctx context.Context, err error, action, target, detail string) error {
	if err == nil {
		a.Audit.Record(compute.CallerOf(ctx).Actor, action, target, detail)
	}
	return err
}

func (a *API) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		ctx, secret := r.Context(), auth.Bearer(r)
		by := compute.Caller{Actor: audit.Actor{Name: identity.Root, Address: auth.ClientAddr(r).String()}}
		if by.Root = auth.Matches(secret, a.Token); !by.Root {
			user := a.Tokens.WithSecret(secret)
			if user == nil {
				w.Header().Set("WWW-Authenticate", "Bearer")
				writeProblem(w, http.StatusUnauthorized, "The token is missing or wrong. Send the hub's SANDHUB_API_TOKEN, or a user's token, as Authorization: Bearer.")
				return
			} else if !strings.HasPrefix(r.URL.EscapedPath(), computePrefix) {
				writeProblem(w, http.StatusForbidden, "A user's token works only under "+computePrefix+".")
				return
			}
			charged, lease := a.Budget.Admit(r, &user.Account)
			if lease == nil {
				w.Header().Set("Retry-After", "1")
				writeProblem(w, errSpent.Status, errSpent.Detail)
				return
			}
			defer lease.Close()
			by.Name, by.Groups = user.User, user.Groups
			var cancel context.CancelFunc
			ctx, cancel = context.WithCancel(charged.Context())
			defer cancel()
			defer context.AfterFunc(user.Valid, cancel)()
		}
		budget.LeaveLobby(r)
		defer auth.LiftDeadlines(w, r)()
		next.ServeHTTP(w, r.WithContext(compute.WithCaller(ctx, by)))
	})
}

var errSpent = &api.Error{Status: http.StatusTooManyRequests, Detail: "This token has too many open requests, or too large ones. Wait for some."}

func writeProblem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(api.Error{Status: status, Detail: detail})
}

func (a *API) withStatus(err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return huma.NewError(refusal.Status, refusal.Detail)
	}
	if errors.Is(err, sandbox.ErrNotRunning) {
		return huma.Error409Conflict("That sandbox is not running.")
	}
	if invalid, ok := errors.AsType[*fields.Error](err); ok {
		details := make([]error, len(invalid.Problems))
		for i, p := range invalid.Problems {
			details[i] = &huma.ErrorDetail{Location: p.Field, Message: invalid.Line(p)}
		}
		return huma.Error422UnprocessableEntity(invalid.Error(), details...)
	}
	a.Log.Error("an API call failed", "error", err)
	return huma.Error500InternalServerError(err.Error())
}

// describeBody documents a body that a handler reads by itself.
func describeBody[T any](a *API, op *huma.Operation) {
	registry := a.spec.OpenAPI().Components.Schemas
	ref := registry.Schema(reflect.TypeFor[T](), true, "")
	if named := registry.SchemaFromRef(ref.Ref); named != nil {
		named.Required = nil
	}
	op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"application/json": {Schema: ref}}}
}
