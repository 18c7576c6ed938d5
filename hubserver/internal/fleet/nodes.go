package fleet

import (
	"context"
	"net/http"
	"slices"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// HasNodes reports whether Nodes can have any.
func (f *Fleet) HasNodes() bool {
	_, ok := f.Runner.(sandbox.NodeLister)
	return ok
}

// Nodes describes the cluster's nodes, by name.
func (f *Fleet) Nodes(ctx context.Context) ([]api.Node, error) {
	lister, ok := f.Runner.(sandbox.NodeLister)
	if !ok {
		return nil, errNoCluster
	}
	var images []string
	for _, p := range f.Catalog.Profiles() {
		if image := f.Config.ImageOf(p); image != "" && image != sandbox.ProbeImage && !slices.Contains(images, image) {
			images = append(images, image)
		}
	}
	nodes, err := lister.Nodes(ctx, images)
	if err != nil {
		return nil, &api.Error{Status: http.StatusServiceUnavailable, Detail: "The cluster did not answer: " + err.Error()}
	}
	all, usual := []api.Node{}, f.Config.Runner.Abilities().DefaultRuntime
	for _, n := range nodes {
		all = append(all, api.Node{
			Name: n.Name, State: string(n.State), Problem: n.Problem, Spot: n.Spot, Runtimes: append([]string{}, n.Runtimes...), Sandboxes: n.Sandboxes,
			CPU: float64(n.MilliCPU) / 1000, CPUReserved: float64(n.MilliCPUReserved) / 1000, MemoryBytes: n.MemoryBytes, MemoryReserved: n.MemoryReserved,
			DiskBytes: n.DiskBytes, DiskFreeBytes: n.DiskFreeBytes, LacksImages: n.LacksImages,
			LacksDefaultRuntime: usual != "" && !slices.Contains(n.Runtimes, usual),
		})
	}
	return all, nil
}

// Unmet returns the profile of each sandbox that would start if the cluster had more room.
// The warm pool's are left out, and those that would find no seat.
func (f *Fleet) Unmet() (profiles []*profile.Profile) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	var lacking bool
	seating := map[string]int{}
	for _, s := range f.line {
		status := s.Status()
		if status.State != api.StateQueued || s.place.Want != WantsRoom || status.Pooled() {
			continue
		}
		if !s.seated {
			seating[status.Workshop]++
		}
		if lacking = lacking || status.Lacking != ""; s.seated || seating[status.Workshop] <= f.seatsLeft(status.Workshop) {
			profiles = append(profiles, s.Profile)
		}
	}
	if !lacking {
		return nil // they wait out an outage
	}
	return profiles
}
