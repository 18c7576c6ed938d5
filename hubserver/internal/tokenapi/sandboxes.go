package tokenapi

import (
	"cmp"
	"context"
	"net/http"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/compute"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

type identified struct {
	ID string `path:"id"`
}

func (a *API) addSandboxRoutes() {
	listRoute(a, "GET /api/sandboxes", "List sandboxes", func() (all []api.Sandbox) {
		for _, s := range a.Fleet.All() {
			all = append(all, a.describe(s))
		}
		return all
	})
	route(a, "GET /api/sandboxes/{id}", "Get a sandbox", func(_ context.Context, in *identified) (api.Sandbox, error) {
		return a.sandbox(in.ID)
	})
	route(a, "POST /api/sandboxes/{id}/restart", "Restart a sandbox", func(ctx context.Context, in *identified) (api.Sandbox, error) {
		next, err := a.restart(ctx, in.ID)
		return next, a.record(ctx, err, "restart", next.Owner, "sandbox "+in.ID)
	})
	route(a, "POST /api/sandboxes/{id}/credential", "Renew a credential", func(ctx context.Context, in *identified) (api.Sandbox, error) {
		s := a.Fleet.Live(in.ID)
		if s == nil {
			return api.Sandbox{}, a.whyNotLive(in.ID)
		} else if !s.RenewCredential() {
			return api.Sandbox{}, &api.Error{Status: http.StatusConflict, Detail: "That sandbox is not one that holds a credential."}
		}
		return a.describe(s), a.record(ctx, nil, "renew credential", s.Owner, "sandbox "+in.ID)
	})
	route(a, "POST /api/sandboxes/{id}/stop", "Stop a sandbox", func(ctx context.Context, in *identified) (api.Sandbox, error) {
		if s := a.Fleet.Live(in.ID); s != nil && s.Status().Live() {
			s.Stop(fleet.Stopped, "It was stopped through the API.")
			_ = a.record(ctx, nil, "stop", s.Owner, "sandbox "+in.ID)
		}
		return a.sandbox(in.ID)
	})
}

func (a *API) sandbox(id string) (api.Sandbox, error) {
	if s := a.Fleet.Live(id); s != nil {
		return a.describe(s), nil
	}
	record, err := a.Store.Sandbox(id)
	if err != nil {
		return api.Sandbox{}, err
	}
	if record == nil {
		return api.Sandbox{}, apierr.New(http.StatusNotFound, "There is no sandbox %q, or it ended long ago.", id)
	}
	return describeRecord(*record, profile.Load(record.Profile, record.ProfileSpec)), nil
}

func (a *API) restart(ctx context.Context, id string) (api.Sandbox, error) {
	old, err := a.sandbox(id)
	if err != nil {
		return old, err
	}
	if box := a.Fleet.Live(id); box != nil && box.Use().Kind == store.KernelKind {
		if box, err = a.Compute.RestartSandbox(ctx, compute.CallerOf(ctx), box); err != nil {
			return old, err
		}
		return a.describe(box), nil
	}
	owner := a.Seats.Named(old.Owner)
	if owner == nil || old.Workshop == "" {
		return old, apierr.New(http.StatusConflict, "There is no seat %s: it was deleted, or the sandbox is in the warm pool.", old.Owner)
	}
	next, err := owner.Restart(id, "")
	if err != nil {
		return old, err
	}
	return a.describe(next), nil
}

func (a *API) describe(s *fleet.Sandbox) api.Sandbox {
	status, described := s.Status(), describeRecord(s.Record(), s.Profile)
	described.Node, described.Refused = status.Node, status.Refused
	described.Credential = status.DescribeCredential()
	described.WaitingFor, described.Outage = status.Lacking, status.Outage
	var changes []profile.Change
	if owner := a.Seats.Named(s.Owner); owner != nil {
		changes = owner.Drift()
	} else if status.Use.Kind == store.KernelKind && !status.Pooled() {
		changes = a.Compute.Drift(s)
	}
	if len(changes) > 0 && status.Live() {
		described.Drift = new(profile.Drift(changes))
	}
	return described
}

func describeRecord(record store.Sandbox, startedWith *profile.Profile) api.Sandbox {
	described := api.Sandbox{
		ID: record.ID, Owner: cmp.Or(record.Use.User, record.Owner), Workshop: record.Workshop, Pooled: record.Pooled(), State: record.State,
		Kind: cmp.Or(string(record.Use.Kind), "seat"), Notebook: record.Use.Notebook,
		Profile: record.Profile, StartedWith: startedWith.API(), CreatedAt: record.CreatedAt, Reason: record.Reason,
	}
	if !record.ActiveAt.IsZero() {
		described.ActiveAt = &record.ActiveAt
	}
	if !record.EndedAt.IsZero() {
		described.EndedAt = &record.EndedAt
	}
	return described
}
