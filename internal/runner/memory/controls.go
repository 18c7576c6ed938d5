package memory

import "github.com/sandhub/sandhub/internal/sandbox"

// End makes a sandbox end by itself, for the given reason.
func (r *Runner) End(id string, f sandbox.Failure) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.find(id)
	if b == nil || b.status.Phase == sandbox.Ended {
		return
	}
	b.kill()
	b.placed = false
	r.set(b, sandbox.Status{Phase: sandbox.Ended, Node: b.status.Node, Failure: &f})
	r.schedule()
}

// SetCapacity makes room for n sandboxes, or for any number if n is negative.
// Later ones are Blocked, and start in order as room frees. None is evicted.
func (r *Runner) SetCapacity(n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.capacity = n
	r.schedule()
}

type hold struct {
	phase    sandbox.Phase
	released bool
}

// Hold keeps new sandboxes in a phase before Running, until release is called.
func (r *Runner) Hold(phase sandbox.Phase) (release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := &hold{phase: phase}
	r.hold = h
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		h.released = true
		r.schedule()
	}
}

// FailStarts makes Start return err, until it is called again with nil.
func (r *Runner) FailStarts(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.startErr = err
}

// Specs returns the spec of every sandbox not yet stopped, oldest first.
func (r *Runner) Specs() []sandbox.Spec {
	r.mu.Lock()
	defer r.mu.Unlock()
	var specs []sandbox.Spec
	for _, b := range r.boxes {
		specs = append(specs, b.spec)
	}
	return specs
}

// Close stops every sandbox, so that a synctest bubble can end.
func (r *Runner) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, b := range r.boxes {
		b.kill()
	}
	r.boxes = nil
	clear(r.byID)
}
