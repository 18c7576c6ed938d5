package tokenapi

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/definition/workshop"
)

func (a *API) addProfileRoutes() {
	listRoute(a, "GET /api/profiles", "List profiles", func() (all []api.Profile) {
		for _, p := range a.Catalog.Profiles() {
			all = append(all, a.describeProfile(p))
		}
		return all
	})
	route(a, "GET /api/profiles/{name}", "Get a profile", func(_ context.Context, in *named) (api.Profile, error) {
		p, err := a.Catalog.Profile(in.Name)
		if err != nil {
			return api.Profile{}, err
		}
		return a.describeProfile(p), nil
	})
	putRoute[api.ProfileSpec](a, "PUT /api/profiles/{name}", "Put a profile", func(ctx context.Context, name string, in fields.Input) (api.Profile, error) {
		p, err := profile.Parse(name, in)
		if err != nil {
			return api.Profile{}, err
		}
		detail := "version " + p.Version
		if old, err := a.Catalog.Profile(name); err == nil {
			for _, c := range profile.Diff(old, p) {
				detail += fmt.Sprintf("; %s from %.200s to %.200s", c.Field, c.From, c.To)
			}
		}
		return a.describeProfile(p), a.record(ctx, a.Catalog.PutProfile(p), "put profile", name, detail)
	})
	deleteRoute(a, "DELETE /api/profiles/{name}", "Delete a profile", func(ctx context.Context, name string) error {
		return a.record(ctx, a.Catalog.DeleteProfile(name), "delete profile", name, "")
	})
}

func (a *API) describeProfile(p *profile.Profile) api.Profile {
	described := a.Catalog.Describe(p)
	described.Warning = a.Fleet.OutOfReach(p)
	return described
}

func (a *API) addWorkshopRoutes() {
	listRoute(a, "GET /api/workshops", "List workshops", a.Catalog.Workshops)
	route(a, "GET /api/workshops/{name}", "Get a workshop", func(_ context.Context, in *named) (api.Workshop, error) {
		return a.Catalog.Workshop(in.Name)
	})
	putRoute[api.WorkshopSpec](a, "PUT /api/workshops/{name}", "Put a workshop", func(ctx context.Context, name string, in fields.Input) (api.Workshop, error) {
		spec, err := workshop.Parse(name, in)
		if err != nil {
			return api.Workshop{}, err
		}
		w, err := a.Catalog.PutWorkshop(name, spec)
		spec.Key = nil
		withoutKey, _ := json.Marshal(spec)
		return w, a.record(ctx, err, "put workshop", name, string(withoutKey))
	})
	deleteRoute(a, "DELETE /api/workshops/{name}", "Delete a workshop", func(ctx context.Context, name string) error {
		return a.record(ctx, a.Catalog.DeleteWorkshop(name), "delete workshop", name, "")
	})
}
