// Package memory is a [sandbox.Runner] for tests and benchmarks. It opens no socket
// and starts no process, so it works inside a testing/synctest bubble.
package memory

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// A Runner serves each sandbox's app in this process.
type Runner struct {
	app func(sandbox.Spec) http.Handler

	mu       sync.Mutex
	boxes    []*box // in the order of their starts
	byID     map[string]*box
	pending  []*box // those of boxes that have yet to run
	watchers map[*func(sandbox.Status)]bool
	capacity int
	hold     *hold
	startErr error
	gateway  sandbox.Gateway
}

var _ sandbox.Runner = (*Runner)(nil)

type box struct {
	spec   sandbox.Spec
	status sandbox.Status
	placed bool // it takes up capacity
	hold   *hold

	life context.Context
	kill context.CancelFunc

	listen   sync.Once
	listener *listener // nil if it has no app
}

// New returns a runner with room for any number of sandboxes. It calls app
// once for each sandbox with a port, at the first Dial. If app is nil or
// returns nil, nothing listens.
func New(app func(sandbox.Spec) http.Handler) *Runner {
	return &Runner{app: app, byID: map[string]*box{}, watchers: map[*func(sandbox.Status)]bool{}, capacity: -1}
}

// Start implements [sandbox.Runner].
func (r *Runner) Start(_ context.Context, spec sandbox.Spec) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.find(spec.ID) != nil {
		return nil
	}
	if r.startErr != nil {
		return r.startErr
	}
	b := &box{spec: spec, hold: r.hold}
	b.life, b.kill = context.WithCancel(context.Background())
	r.boxes, r.pending, r.byID[spec.ID] = append(r.boxes, b), append(r.pending, b), b
	r.schedule()
	return nil
}

// Stop implements [sandbox.Runner].
func (r *Runner) Stop(_ context.Context, id string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if b := r.find(id); b != nil {
		b.kill()
		delete(r.byID, id)
		r.boxes = slices.DeleteFunc(r.boxes, func(other *box) bool { return other == b })
		r.schedule()
	}
	return nil
}

// List implements [sandbox.Runner].
func (r *Runner) List(context.Context) ([]string, error) {
	var ids []string
	for _, spec := range r.Specs() {
		ids = append(ids, spec.ID)
	}
	return ids, nil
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

func (r *Runner) find(id string) *box { return r.byID[id] }

const nodeName = "memory"

// schedule moves every sandbox as far on as holds and capacity allow.
func (r *Runner) schedule() {
	r.pending = slices.DeleteFunc(r.pending, func(b *box) bool { return b.life.Err() != nil || b.status.Phase == sandbox.Running })
	placed := 0
	if r.capacity >= 0 {
		for _, b := range r.boxes {
			if b.placed {
				placed++
			}
		}
	}
	for _, b := range r.pending {
		phase := sandbox.Running
		if b.hold != nil && !b.hold.released {
			phase = b.hold.phase
		}
		if !b.placed && phase != sandbox.Blocked && (r.capacity < 0 || placed < r.capacity) {
			b.placed = true
			placed++
		}
		if b.placed {
			r.set(b, sandbox.Status{Phase: phase, Node: nodeName})
		} else {
			r.set(b, sandbox.Status{Phase: sandbox.Blocked, Lacking: "memory"})
		}
	}
}

func (r *Runner) set(b *box, status sandbox.Status) {
	status.ID = b.spec.ID
	if status == b.status {
		return
	}
	b.status = status
	for report := range r.watchers {
		(*report)(status)
	}
}
