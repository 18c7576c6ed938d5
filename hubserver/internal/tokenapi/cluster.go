package tokenapi

import (
	"context"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
)

func (a *API) addClusterRoutes() {
	route(a, "GET /api/capacity", "Get capacity", func(ctx context.Context, _ *struct{}) (api.List[api.Capacity], error) {
		items, err := a.Fleet.Capacity(ctx)
		return api.List[api.Capacity]{Items: items}, err
	})
	route(a, "GET /api/nodes", "List nodes", func(ctx context.Context, _ *struct{}) (api.List[api.Node], error) {
		items, err := a.Fleet.Nodes(ctx)
		return api.List[api.Node]{Items: items}, err
	})
	route(a, "GET /api/sandboxes/{id}/stats", "Measure a sandbox", func(ctx context.Context, in *identified) (api.Stats, error) {
		s := a.Fleet.Live(in.ID)
		if s == nil {
			return api.Stats{}, a.whyNotLive(in.ID)
		}
		stats, err := s.Stats(ctx)
		return api.Stats{CPUSeconds: stats.CPUTime.Seconds(), MemoryBytes: stats.MemoryBytes}, err
	})
	route(a, "POST /api/sandboxes/{id}/survey", "Survey a sandbox", func(ctx context.Context, in *identified) (api.Survey, error) {
		if a.Fleet.Live(in.ID) == nil {
			return api.Survey{}, a.whyNotLive(in.ID)
		}
		return a.Fleet.Survey(ctx, in.ID)
	})
}

func (a *API) whyNotLive(id string) error {
	if _, err := a.sandbox(id); err != nil {
		return err
	}
	return sandbox.ErrNotRunning
}
