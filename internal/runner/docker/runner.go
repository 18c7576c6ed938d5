// Package docker runs sandboxes on one machine's Docker. It speaks only to the node
// agent, which creates the containers, so the hub never holds Docker's socket.
package docker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// tombstoneLife is how long a stopped sandbox is remembered, so that late updates do not revive it.
const tombstoneLife = 5 * time.Minute

// A Runner runs the sandboxes of one hub.
type Runner struct {
	agent      nodeapi.Client
	cfg        config.Docker
	prefix     string // of the names of this hub's containers
	log        *slog.Logger
	deliveries nodeapi.Deliveries

	// turn is held by whoever hands sandboxes to the agent, or must know that nobody does.
	turn   chan struct{}
	heldUp bool // the last turn's offers failed

	mu        sync.Mutex
	sandboxes map[string]*record
	line      []*record // those that the agent has yet to take, oldest first
	nodeName  string    // as the agent last gave it
	watchers  map[*func(sandbox.Status)]bool
}

var _ sandbox.Runner = (*Runner)(nil)

// New makes no call, so a hub can start before its agent.
func New(hubID string, cfg config.Docker, socket string, log *slog.Logger) (*Runner, error) {
	if hubID == "" {
		return nil, errors.New("the Docker runner needs the hub's id, to tell its containers from others")
	}
	return &Runner{
		agent: nodeapi.Client{NodeID: nodeapi.DockerNodeID, Socket: socket}, cfg: cfg, prefix: "sandhub-" + hubID + "-", log: log,
		turn: make(chan struct{}, 1), sandboxes: map[string]*record{}, watchers: map[*func(sandbox.Status)]bool{},
	}, nil
}

// Stop implements [sandbox.Runner].
func (r *Runner) Stop(ctx context.Context, id string) error {
	if !sandbox.ValidID(id) {
		return nil
	}
	if err := r.inTurn(ctx, func() error { r.markStopped(id); return nil }); err != nil {
		return err
	}
	if err := r.agent.Remove(ctx, r.prefix+id); err != nil {
		return fmt.Errorf("removing the sandbox: %w", err)
	}
	time.AfterFunc(tombstoneLife, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.sandboxes, id)
	})
	return nil
}

func (r *Runner) markStopped(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	rec := r.record(id)
	rec.stopped, rec.launch = true, nil
	r.leaveLine(rec)
}

// List implements [sandbox.Runner].
func (r *Runner) List(ctx context.Context) ([]string, error) {
	// Ours first, or one that the agent takes in between would be in neither.
	var ids []string
	r.mu.Lock()
	for id, rec := range r.sandboxes {
		if rec.accepted && !rec.stopped {
			ids = append(ids, id)
		}
	}
	r.mu.Unlock()
	taken, err := r.agent.List(ctx, r.prefix)
	if err != nil {
		return nil, err
	}
	ids = append(ids, taken...)
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// Dial implements [sandbox.Runner].
func (r *Runner) Dial(ctx context.Context, id string, port int) (net.Conn, error) {
	if !sandbox.ValidID(id) {
		return nil, sandbox.ErrNotRunning
	}
	return r.agent.Dial(ctx, r.prefix+id, port)
}

// Exec implements [sandbox.Runner].
func (r *Runner) Exec(ctx context.Context, id string, cmd sandbox.Command) (int, error) {
	if !sandbox.ValidID(id) {
		return 0, sandbox.ErrNotRunning
	}
	return r.agent.Exec(ctx, r.prefix+id, cmd)
}

// Stats implements [sandbox.Runner].
func (r *Runner) Stats(ctx context.Context, id string) (sandbox.Stats, error) {
	if !sandbox.ValidID(id) {
		return sandbox.Stats{}, sandbox.ErrNotRunning
	}
	return r.agent.Stats(ctx, r.prefix+id)
}

// Output implements [sandbox.Runner].
func (r *Runner) Output(ctx context.Context, id string) ([]byte, error) {
	if !sandbox.ValidID(id) {
		return nil, sandbox.ErrNotRunning
	}
	return r.agent.Output(ctx, r.prefix+id)
}

// ServeGateway implements [sandbox.Runner].
func (r *Runner) ServeGateway(ctx context.Context, g sandbox.Gateway) {
	r.agent.KeepTunnel(ctx, r.prefix, g, r.log)
}
