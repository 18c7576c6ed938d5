package nodeapi

import (
	"context"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/sandhub/sandhub/internal/sandbox"
)

const deliveryTimeout = 15 * time.Minute

// HasEnvironment reports whether the node has an environment, which it then keeps for a while.
func (c Client) HasEnvironment(ctx context.Context, digest string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	return call[bool](ctx, c, "/v1/environments/"+digest+"/has", struct{}{})
}

func (c Client) addEnvironment(ctx context.Context, env *sandbox.Environment) error {
	archive, err := os.Open(env.Archive)
	if err != nil {
		return sandbox.Fail(sandbox.StartFailed, "The hub no longer has the environment: %v.", err)
	}
	defer archive.Close()
	conn, err := send(ctx, c, "/v1/environments/"+env.Digest+"/add", archive, func(*http.Response) error { return nil })
	if err != nil {
		return err
	}
	return conn.Close()
}

// Deliveries are the environments on their way to nodes.
type Deliveries struct{ work singleflight.Group }

// Deliver sends an environment to a node that lacks it, once for all who ask at the same time. It goes on if they leave.
func (d *Deliveries) Deliver(ctx context.Context, to Client, env *sandbox.Environment) error {
	done := d.work.DoChan(to.NodeID+env.Digest, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deliveryTimeout)
		defer cancel()
		if has, err := to.HasEnvironment(ctx, env.Digest); has || err != nil {
			return nil, err
		}
		return nil, to.addEnvironment(ctx, env)
	})
	select {
	case result := <-done:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}
