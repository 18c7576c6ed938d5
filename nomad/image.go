package nomad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	laggardGrace   = time.Second     // how long a start waits for more nodes, once it has one
	laggardTimeout = 5 * time.Second // how much longer they have to show that they are alive
	pullInterval   = time.Minute     // between background pulls of one image on one node
)

// An imageAnswer is what one node said of an image.
type imageAnswer struct {
	node  node
	image nodeapi.Image
	err   error
}

type imageAnswers []imageAnswer

// askForImage asks all the nodes at once. When it has an answer to go on with,
// it waits briefly for the rest, and not at all for those that were late before.
func (r *Runner) askForImage(ctx context.Context, nodes []node, req nodeapi.ImageRequest) imageAnswers {
	asking, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	arrivals, awaited := make(chan imageAnswer, len(nodes)), map[string]bool{}
	for _, n := range nodes {
		if _, lags := r.laggards.Load(n.id); !lags {
			awaited[n.id] = true
		}
		go func() {
			image, err := n.agent.PrepareImage(asking, req)
			if err == nil || isHopeless(err) {
				r.laggards.Delete(n.id)
			}
			arrivals <- imageAnswer{n, image, err}
		}()
	}
	defer func() { time.AfterFunc(laggardTimeout, hangUp) }()

	var answers imageAnswers
	var grace <-chan time.Time
	for len(answers) < len(nodes) && (grace == nil || len(awaited) > 0) {
		select {
		case answer := <-arrivals:
			answers = append(answers, answer)
			delete(awaited, answer.node.id)
			if usable := answer.err == nil || isAbsent(answer.err) && !req.Pull && !req.Writable; usable && grace == nil {
				grace = time.After(laggardGrace)
			}
		case <-grace:
			for id := range awaited {
				r.laggards.Store(id, true)
			}
			return answers
		case <-ctx.Done():
			return imageAnswers{{node: nodes[0], err: ctx.Err()}}
		}
	}
	return answers
}

// agreed settles on the image that most nodes have, and returns those nodes.
func (answers imageAnswers) agreed() (image nodeapi.Image, nodes []node, err error) {
	slices.SortFunc(answers, func(a, b imageAnswer) int { return cmp.Compare(a.node.id, b.node.id) })
	holders := map[string][]node{}
	for _, answer := range answers {
		// A job holds the gateway's address, so its nodes must have the same.
		if ref := fmt.Sprint(answer.image.Ref, " ", answer.image.Gateway); answer.err == nil {
			if holders[ref] = append(holders[ref], answer.node); len(holders[ref]) > len(nodes) {
				image, nodes = answer.image, holders[ref]
			}
		}
	}
	if len(nodes) > 0 {
		return image, nodes, nil
	}
	return image, nil, answers.failure()
}

// failure prefers a node's refusal, or one dead agent would have every wrong name retried for good.
func (answers imageAnswers) failure() error {
	var refusal *sandbox.Failure
	var outage error
	for _, answer := range answers {
		if failure, ok := errors.AsType[*sandbox.Failure](answer.err); ok {
			refusal = cmp.Or(refusal, failure)
		} else if outage == nil {
			outage = fmt.Errorf("preparing the image on node %s: %w", answer.node.name, answer.err)
		}
	}
	switch {
	case refusal == nil:
		return outage
	case outage == nil:
		return refusal
	}
	return sandbox.Fail(refusal.Cause, "%s Another node could not be asked (%v).", refusal.Detail, outage)
}

type pull struct{ nodeID, image string }

// pullInBackground brings an image to the nodes that lack it, for later starts.
func (r *Runner) pullInBackground(ctx context.Context, answers imageAnswers, name string) {
	for _, answer := range answers {
		if !isAbsent(answer.err) {
			continue
		}
		key := pull{answer.node.id, name}
		if _, recent := r.pulls.LoadOrStore(key, true); recent {
			continue
		}
		go func() {
			// The agent goes on with a pull that takes longer.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pullInterval)
			defer cancel()
			time.AfterFunc(pullInterval, func() { r.pulls.Delete(key) })
			if _, err := answer.node.agent.PrepareImage(ctx, nodeapi.ImageRequest{Name: name, Pull: true}); isHopeless(err) {
				r.log.Warn("a node gets no sandboxes of an image that it lacks", "node", answer.node.name, "error", err)
			}
		}()
	}
}

func isHopeless(err error) bool {
	_, ok := errors.AsType[*sandbox.Failure](err)
	return ok
}

func isAbsent(err error) bool {
	failure, ok := errors.AsType[*sandbox.Failure](err)
	return ok && failure.Cause == sandbox.NoImage
}
