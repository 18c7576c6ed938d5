package docker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// turnTimeout bounds each call that is made in turn. The agent answers them from memory.
const turnTimeout = 30 * time.Second

// An order is a sandbox that is ready to be offered to the agent.
type order struct {
	nodeapi.Launch
	demand nodeapi.Demand
}

func (r *Runner) inTurn(ctx context.Context, do func() error) error {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// serveLine offers the agent each waiting sandbox, those that people wait for first. A small one may pass a large one.
func (r *Runner) serveLine(ctx context.Context) {
	_ = r.inTurn(ctx, func() error {
		lacks := map[nodeapi.Demand]string{} // so that a long line of one profile costs one call
		var err error
		for _, rec := range r.waiting() {
			if err = r.offer(ctx, rec, lacks); err != nil {
				break // the line is served again at each update
			}
		}
		if err != nil && !r.heldUp {
			r.log.Warn("no sandbox can start for now", "error", err)
		}
		r.heldUp = err != nil
		return nil
	})
}

func (r *Runner) waiting() []*record {
	r.mu.Lock()
	defer r.mu.Unlock()
	var people, background []*record
	for _, rec := range r.line {
		if rec.launch.Spec.Background {
			background = append(background, rec)
		} else {
			people = append(people, rec)
		}
	}
	return append(people, background...)
}

func (r *Runner) offer(ctx context.Context, rec *record, lacks map[nodeapi.Demand]string) (err error) {
	r.mu.Lock()
	launch := rec.launch
	r.mu.Unlock()
	if launch == nil {
		return nil
	}
	lacking := lacks[launch.demand]
	if lacking == "" {
		// Not to be cut short: a launch that arrived after its sandbox's Stop would leak.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), turnTimeout)
		defer cancel()
		lacking, err = r.agent.Launch(ctx, launch.Launch)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch failure, hopeless := errors.AsType[*sandbox.Failure](err); {
	case hopeless:
		r.leaveLine(rec)
		r.publish(rec, sandbox.Status{Phase: sandbox.Ended, Failure: failure})
	case err != nil:
		return err
	case lacking != "":
		lacks[launch.demand] = lacking
		r.publish(rec, sandbox.Status{Phase: sandbox.Blocked, Lacking: lacking})
	default:
		r.leaveLine(rec)
	}
	return nil
}

// leaveLine is called with r.mu held.
func (r *Runner) leaveLine(rec *record) {
	r.line = slices.DeleteFunc(r.line, func(other *record) bool { return other == rec })
}
