package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// healthTimeout is well within the ten seconds that Prometheus gives a scrape.
const healthTimeout = 4 * time.Second

var (
	_ sandbox.RoomCounter = (*Runner)(nil)
	_ sandbox.ImageFinder = (*Runner)(nil)
	_ sandbox.Surveyor    = (*Runner)(nil)
	_ sandbox.NodeLister  = (*Runner)(nil)
)

// Room implements [sandbox.RoomCounter]. Containers that are no sandboxes are not counted.
func (r *Runner) Room(ctx context.Context, spec sandbox.Spec) (sandbox.Room, error) {
	demand, err := nodeapi.DemandOf(spec, &r.cfg.Runtimes)
	if err != nil {
		return sandbox.Room{}, err
	}
	return r.agent.Room(ctx, r.prefix, demand)
}

// ImageID implements [sandbox.ImageFinder]. It pulls nothing.
func (r *Runner) ImageID(ctx context.Context, name string) (string, error) {
	image, err := r.agent.PrepareImage(ctx, nodeapi.ImageRequest{Name: name})
	return image.Ref, err
}

// Survey implements [sandbox.Surveyor].
func (r *Runner) Survey(ctx context.Context, id string) (sandbox.Survey, error) {
	if !sandbox.ValidID(id) {
		return sandbox.Survey{}, sandbox.ErrNotRunning
	}
	return r.agent.Survey(ctx, r.prefix+id)
}

// Nodes implements [sandbox.NodeLister]. There is always one.
func (r *Runner) Nodes(ctx context.Context, images []string) ([]sandbox.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	node, err := r.agent.Node(ctx, r.prefix, images)
	if away, ok := errors.AsType[nodeapi.NoDockerError](err); ok {
		node.State, node.Problem = sandbox.NodeNoDocker, away.Error()+"."
	} else if err != nil {
		node.State, node.Problem = sandbox.NodeNoAgent, fmt.Sprintf("Its agent does not serve: %v.", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	hostname, _ := os.Hostname()
	r.nodeName = cmp.Or(node.Name, r.nodeName, hostname)
	node.Name = r.nodeName
	return []sandbox.Node{node}, nil
}
