// Package process runs sandboxes as plain processes of the hub's own user, on
// Linux and macOS. It neither isolates nor limits them, but for the network of
// headless ones.
//
// Nothing of a sandbox depends on the hub's process. Its state is a folder,
// and two small shell scripts record its exit and keep its output.
package process

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// A Runner is a [sandbox.Runner] for one machine.
type Runner struct {
	dir     string
	log     *slog.Logger
	gateway net.Listener
	socket  net.Listener // the gateway, for sandboxes that have no network

	open  context.Context // ends with Close
	close context.CancelFunc

	// starting is held through a Start, so that no id or port is given twice.
	starting sync.Mutex

	unpacking sync.Mutex
	hasInner  bool // guarded by unpacking

	mu       sync.Mutex
	boxes    map[string]*box
	watchers map[*func(sandbox.Status)]bool
}

var _ sandbox.Runner = (*Runner)(nil)

// New returns a runner that keeps its sandboxes in dir, which nothing else may
// use, and adopts those that an earlier runner left there.
func New(dir string, log *slog.Logger) (*Runner, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("make the folder for sandboxes: %w", err)
	}
	r := &Runner{dir: dir, log: log, boxes: map[string]*box{}, watchers: map[*func(sandbox.Status)]bool{}}
	r.open, r.close = context.WithCancel(context.Background())
	if err := r.adopt(); err != nil {
		r.close()
		return nil, fmt.Errorf("adopt the sandboxes in %s: %w", dir, err)
	}
	if r.gateway, err = listenForSandboxes(dir+".gateway", log); err != nil {
		r.close()
		return nil, err
	}
	if r.socket, err = listenOnSocket(r.socketPath()); err != nil {
		_ = r.gateway.Close()
		r.close()
		return nil, err
	}
	return r, nil
}

// Close stops following the sandboxes, which go on running.
func (r *Runner) Close() error {
	r.close()
	_, _ = r.gateway.Close(), r.socket.Close() // ServeGateway may have
	return nil
}

// Caveat implements [sandbox.Caveated].
func (*Runner) Caveat() string {
	if canDenyNetwork() {
		return ""
	}
	return "This machine cannot deny the network to a process, so kernels and jobs can reach whatever the hub can."
}

// List implements [sandbox.Runner].
func (r *Runner) List(context.Context) ([]string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.boxes)), nil
}

// Watch implements [sandbox.Runner].
func (r *Runner) Watch(ctx context.Context, report func(sandbox.Status)) {
	r.mu.Lock()
	r.watchers[&report] = true
	for _, b := range r.boxes {
		report(b.status)
	}
	r.mu.Unlock()

	<-ctx.Done()
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.watchers, &report)
}

// publish needs r.mu, which keeps the calls of report from overlapping.
func (r *Runner) publish(status sandbox.Status) {
	for report := range r.watchers {
		(*report)(status)
	}
}

func (r *Runner) find(id string) *box {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.boxes[id]
}

func (r *Runner) running(id string) (*box, error) {
	b := r.find(id)
	if b == nil || b.life.Err() != nil {
		return nil, notRunning(id)
	}
	return b, nil
}

func notRunning(id string) error {
	return fmt.Errorf("sandbox %s: %w", id, sandbox.ErrNotRunning)
}
