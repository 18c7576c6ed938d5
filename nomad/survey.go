package nomad

import (
	"context"

	"github.com/sandhub/sandhub/internal/sandbox"
)

var _ sandbox.Surveyor = (*Runner)(nil)

// Survey implements [sandbox.Surveyor].
func (r *Runner) Survey(ctx context.Context, id string) (sandbox.Survey, error) {
	node, alloc, err := r.locate(ctx, id)
	if err != nil {
		return sandbox.Survey{}, err
	}
	return node.Survey(ctx, alloc)
}
