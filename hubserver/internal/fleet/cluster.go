package fleet

import (
	"context"
	"errors"
	"net/http"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
)

var errNoCluster = &api.Error{
	Status: http.StatusNotImplemented,
	Detail: `This hub has the process runner, which has no nodes and isolates nothing. Give it a runner "docker" or "nomad" block.`,
}

// CountsRoom reports whether Capacity can answer.
func (f *Fleet) CountsRoom() bool {
	_, ok := f.Runner.(sandbox.RoomCounter)
	return ok
}

// Capacity says how many sandboxes of each profile fit on the cluster.
func (f *Fleet) Capacity(ctx context.Context) ([]api.Capacity, error) {
	counter, ok := f.Runner.(sandbox.RoomCounter)
	if !ok {
		return nil, errNoCluster
	}
	all := []api.Capacity{}
	for _, p := range f.Catalog.Profiles() {
		spec := f.Config.ShapeOf(p)
		spec.Env = p.Spec.Env // which may pin the doctor's to a node
		room, err := counter.Room(ctx, spec)
		capacity := api.Capacity{Profile: p.Name, Default: p.Name == f.Config.DefaultProfile, Total: room.Total, Free: room.Free, LimitBy: room.LimitBy}
		if failure, hopeless := errors.AsType[*sandbox.Failure](err); hopeless {
			capacity.Problem = failure.Detail
		} else if err != nil {
			return nil, &api.Error{Status: http.StatusServiceUnavailable, Detail: "The cluster did not answer: " + err.Error()}
		}
		all = append(all, capacity)
	}
	return all, nil
}

// Survey sets up listeners that a running sandbox should be unable to reach.
func (f *Fleet) Survey(ctx context.Context, id string) (api.Survey, error) {
	surveyor, ok := f.Runner.(sandbox.Surveyor)
	if !ok {
		return api.Survey{}, errNoCluster
	}
	found, err := surveyor.Survey(ctx, id)
	survey := api.Survey{Kernel: found.Kernel, BootID: found.BootID, Token: found.Token, Outside: found.Outside.String(), Name: found.Name}
	if found.VM != nil {
		survey.VM = &api.VMSurvey{Shortcomings: append([]string{}, found.VM.Shortcomings...)}
	}
	for _, address := range found.Host {
		survey.Host = append(survey.Host, address.String())
	}
	return survey, err
}
