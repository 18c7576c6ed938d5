package process

import (
	"context"
	"fmt"
)

// Stop implements [sandbox.Runner]. It gives no warning, as nothing that a
// sandbox might save would be kept.
func (r *Runner) Stop(ctx context.Context, id string) error {
	r.starting.Lock()
	b := r.find(id)
	r.starting.Unlock()
	if b == nil {
		return nil
	}

	b.end()
	if err := b.killProcesses(); err != nil {
		return fmt.Errorf("stop sandbox %s: %w", id, err)
	}
	select {
	case <-b.settled:
	case <-ctx.Done():
		return fmt.Errorf("stop sandbox %s: %w", id, ctx.Err())
	}
	if err := b.folder.remove(); err != nil {
		return fmt.Errorf("remove the files of sandbox %s: %w", id, err)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.boxes, id)
	return nil
}
