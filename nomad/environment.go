package nomad

import (
	"context"
	"fmt"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// withEnvironment returns those of the nodes that have an environment. If none
// has, it waits for one to get it. The others get it in the background.
func (r *Runner) withEnvironment(ctx context.Context, nodes []node, env *sandbox.Environment) ([]node, error) {
	if env == nil {
		return nodes, nil
	}
	var have, lack []node
	var err error
	for _, n := range nodes {
		if has, _ := n.agent.HasEnvironment(ctx, env.Digest); has {
			have = append(have, n)
		} else {
			lack = append(lack, n)
		}
	}
	for ; len(have) == 0 && len(lack) > 0; lack = lack[1:] {
		if err = r.deliver(ctx, lack[0], env); err == nil {
			have = append(have, lack[0])
		}
	}
	go func() {
		// One by one, so that nodes which share their storage find it there.
		for _, n := range lack {
			if err := r.deliver(context.WithoutCancel(ctx), n, env); err != nil {
				r.log.Warn("a node gets no sandboxes of an environment that it lacks", "error", err)
			}
		}
	}()
	return have, err
}

func (r *Runner) deliver(ctx context.Context, n node, env *sandbox.Environment) error {
	if err := r.deliveries.Deliver(ctx, n.agent, env); err != nil {
		return fmt.Errorf("sending an environment to node %s: %w", n.name, err)
	}
	return nil
}
