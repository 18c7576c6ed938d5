package nomad

import (
	"context"

	"github.com/sandhub/sandhub/internal/sandbox"
)

var _ sandbox.Cluster = (*Runner)(nil)

// Survey implements [sandbox.Cluster].
func (r *Runner) Survey(ctx context.Context, id string) (sandbox.Survey, error) {
	node, alloc, err := r.locate(ctx, id)
	if err != nil {
		return sandbox.Survey{}, err
	}
	return node.Survey(ctx, alloc)
}
