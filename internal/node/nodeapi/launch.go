package nodeapi

import (
	"context"
	"encoding/gob"
	"fmt"
	"time"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// These calls are for an agent that starts sandboxes itself. Each then goes by its job's name, in place of an allocation.

// DockerNodeID is the NodeID of such an agent.
const DockerNodeID = "docker"

// A Launch asks for a sandbox. Its Spec names the image by id, and the node has its environment.
type Launch struct {
	Job  string       `json:"job"`
	Spec sandbox.Spec `json:"spec"`
}

// A HubRequest is about the sandboxes of one hub.
type HubRequest struct {
	JobPrefix string   `json:"jobPrefix"`
	Demand    Demand   `json:"demand,omitzero"`  // for Room
	Images    []string `json:"images,omitempty"` // for Node
}

// An Update is one event in the gob stream that answers Watch. The first has every sandbox, and
// the others those that have changed. One comes whenever room may have freed, and at each Heartbeat.
type Update struct{ Statuses []sandbox.Status }

// Heartbeat is the longest time between two updates.
const Heartbeat = 2 * time.Second

// Launch has the agent start a sandbox in the background, unless it has it. If there
// is no room now, it returns what is lacking. The error is a *sandbox.Failure if there never will be.
func (c Client) Launch(ctx context.Context, l Launch) (lacking string, err error) {
	return call[string](ctx, c, "/v1/sandboxes/launch", l)
}

// Room counts the sandboxes that fit. The error is a *sandbox.Failure if none ever would.
func (c Client) Room(ctx context.Context, jobPrefix string, d Demand) (sandbox.Room, error) {
	return call[sandbox.Room](ctx, c, "/v1/sandboxes/room", HubRequest{JobPrefix: jobPrefix, Demand: d})
}

// List returns the ids of a hub's sandboxes.
func (c Client) List(ctx context.Context, jobPrefix string) ([]string, error) {
	return call[[]string](ctx, c, "/v1/sandboxes/list", HubRequest{JobPrefix: jobPrefix})
}

// Node describes the agent's machine.
func (c Client) Node(ctx context.Context, jobPrefix string, images []string) (sandbox.Node, error) {
	return call[sandbox.Node](ctx, c, "/v1/sandboxes/node", HubRequest{JobPrefix: jobPrefix, Images: images})
}

// Updates is the stream of a hub's sandboxes.
type Updates struct{ decoder *gob.Decoder }

// Watch opens a stream, which lasts until ctx ends.
func (c Client) Watch(ctx context.Context, jobPrefix string) (*Updates, error) {
	conn, err := upgrade(ctx, c, "/v1/sandboxes/watch", HubRequest{JobPrefix: jobPrefix})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &Updates{gob.NewDecoder(conn)}, nil
}

// Next waits for an update.
func (u *Updates) Next() (update Update, err error) {
	if err := u.decoder.Decode(&update); err != nil {
		return update, fmt.Errorf("the node agent has left: %w", err)
	}
	return update, nil
}
