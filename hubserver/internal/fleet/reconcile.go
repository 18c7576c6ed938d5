package fleet

import (
	"cmp"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// observe takes in what the runner reports.
func (f *Fleet) observe(seen sandbox.Status) {
	s := f.Live(seen.ID)
	if s == nil {
		f.stopOrphan(seen.ID)
		return
	}
	if (s.Status().Phase == sandbox.Pulling) != (seen.Phase == sandbox.Pulling) {
		defer f.recheckLine()
	}
	s.update(func(next *Status) {
		if seen.Phase != sandbox.Ended {
			next.Phase, next.Node, next.ImageID = seen.Phase, seen.Node, cmp.Or(seen.ImageID, next.ImageID)
		}
		// An end may be the first that this hub hears of its having had a node.
		if next.ReservedAt.IsZero() && (seen.Phase == sandbox.Starting || seen.Phase == sandbox.Running || seen.Node != "" && seen.Phase == sandbox.Ended) {
			next.ReservedAt = f.now()
		}
	})
	if seen.Phase == sandbox.Ended {
		s.beginStop(s.reasonFor(seen.Failure))
		return
	}
	s.updateWait(func(next *Status) { next.Lacking = seen.Lacking })
}

// stopOrphan removes a sandbox of this hub's that nobody owns: the hub died
// before it could, or its start was already under way when it was stopped.
func (f *Fleet) stopOrphan(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.orphans[id] {
		return
	}
	f.orphans[id] = true
	f.working.Go(func() {
		f.Log.Debug("stopping an orphan", "sandbox", id)
		f.retry(f.ctx, "stop an orphan", func() error { return f.Runner.Stop(f.ctx, id) })
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.orphans, id)
	})
}

// findLost ends the sandboxes that were running when the last hub died, and
// that the runner no longer has.
func (f *Fleet) findLost(adopted []*Sandbox) {
	if len(adopted) == 0 {
		return
	}
	exists := map[string]bool{}
	listed := f.retry(f.ctx, "list sandboxes", func() error {
		ids, err := f.Runner.List(f.ctx)
		for _, id := range ids {
			exists[id] = true
		}
		return err
	})
	for _, s := range adopted {
		if listed && !exists[s.ID] {
			s.beginStop(s.reasonFor(&sandbox.Failure{Cause: sandbox.Lost, Detail: "It vanished while the hub was down."}))
		}
	}
}
