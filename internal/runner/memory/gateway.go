package memory

import (
	"context"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// ServeGateway implements [sandbox.Runner].
func (r *Runner) ServeGateway(ctx context.Context, g sandbox.Gateway) {
	r.mu.Lock()
	r.gateway = g
	r.mu.Unlock()
	<-ctx.Done()
}

// Gateway returns what the hub serves to sandboxes, for a test to call as one.
func (r *Runner) Gateway() sandbox.Gateway {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.gateway
}
