package nomad

import (
	"context"
	"time"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// renewInterval is well within the day for which an agent keeps a derived image that nobody asks for.
const renewInterval = 10 * time.Minute

// renewDerived asks again for the derived images of sandboxes that wait for room, since Nomad may place one at any time.
func (r *Runner) renewDerived(ctx context.Context) {
	type wish struct {
		spec    sandbox.Spec
		imageID string
	}
	var wishes []wish
	r.mu.Lock()
	for _, rec := range r.sandboxes {
		waits := rec.status.Phase == sandbox.Blocked && rec.submitted != nil && !rec.stopped
		if waits && rec.submitted.spec.Limits.DiskBytes > 0 && time.Since(rec.renewed) >= renewInterval {
			rec.renewed = time.Now()
			wishes = append(wishes, wish{rec.submitted.spec, rec.imageID})
		}
	}
	r.mu.Unlock()
	for _, w := range wishes {
		ctx, cancel := context.WithTimeout(ctx, laggardTimeout)
		if d, err := r.demandOf(w.spec); err == nil {
			if nodes, err := r.candidates(ctx, d); err == nil {
				r.askForImage(ctx, nodes, derivation(w.spec, w.imageID))
			}
		}
		cancel()
	}
}
