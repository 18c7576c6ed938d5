package nomad

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	minRetry = 100 * time.Millisecond
	maxRetry = 2 * time.Second
)

type watcher struct{ report func(sandbox.Status) }

// Watch implements [sandbox.Runner]. All its callers and all sandboxes share one event stream.
func (r *Runner) Watch(ctx context.Context, report func(sandbox.Status)) {
	w := &watcher{report}
	r.mu.Lock()
	for _, rec := range r.sandboxes {
		if rec.status.Phase != "" && !rec.stopped {
			report(rec.status)
		}
	}
	if r.watchers[w] = true; len(r.watchers) == 1 {
		var following context.Context
		following, r.unfollow = context.WithCancel(context.WithoutCancel(ctx))
		go r.keepFollowing(following)
		go repeat(following, r.widenBlocked)
		go repeat(following, r.removeLeftovers)
		go repeat(following, r.renewDerived)
	}
	r.mu.Unlock()

	<-ctx.Done()

	r.mu.Lock()
	defer r.mu.Unlock()
	if delete(r.watchers, w); len(r.watchers) == 0 {
		r.unfollow()
		r.current = false
	}
}

// repeat is for chores that wait on a node's agent, of which Nomad has no events.
func repeat(ctx context.Context, chore func(context.Context)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(maxRetry):
			chore(ctx)
		}
	}
}

func (r *Runner) keepFollowing(ctx context.Context) {
	for delay := minRetry; ; delay = min(2*delay, maxRetry) {
		err := r.follow(ctx)
		r.mu.Lock()
		if ctx.Err() != nil {
			r.mu.Unlock()
			return
		}
		if r.current {
			r.current, delay = false, minRetry
		}
		r.mu.Unlock()
		if delay == minRetry {
			r.log.Warn("not following Nomad; trying again until it answers", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
	}
}

// follow applies events until the stream breaks. It subscribes before it reads
// the state, because Nomad skips in silence what it can no longer replay.
func (r *Runner) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	all := []string{"*"}
	stream, err := r.nomad.EventStream().Stream(ctx, map[api.Topic][]string{
		api.TopicJob: all, api.TopicEvaluation: all, api.TopicAllocation: all, api.TopicNode: all,
	}, 0, new(api.QueryOptions))
	if err != nil {
		return fmt.Errorf("subscribing to Nomad's events: %w", err)
	}
	listedAt, err := r.resync(ctx)
	if err != nil {
		return err
	}
	for batch := range stream {
		if batch.Err != nil {
			return fmt.Errorf("reading Nomad's events: %w", batch.Err)
		}
		for _, event := range batch.Events {
			if event.Topic == api.TopicJob && event.Index <= listedAt {
				continue // other topics carry indexes that tell old from new
			}
			if err := r.apply(&event); err != nil {
				return fmt.Errorf("reading Nomad's %s event: %w", event.Type, err)
			}
		}
	}
	return errors.New("the stream of Nomad's events ended")
}

func (r *Runner) apply(event *api.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch event.Topic {
	case api.TopicJob:
		switch event.Type {
		case "JobDeregistered", "JobBatchDeregistered":
			r.sawJobStopped(event.Key)
		case "JobRegistered":
			r.sawJob(event.Key, event.Index, "")
		}
	case api.TopicEvaluation:
		eval, err := event.Evaluation()
		if eval == nil {
			return err
		}
		r.sawEval(eval)
	case api.TopicAllocation:
		alloc, err := event.Allocation()
		if alloc == nil {
			return err
		}
		if alloc.PreviousAllocation != "" {
			r.sawReplacement(alloc.JobID)
			break
		}
		r.sawAlloc(&api.AllocationListStub{
			ID: alloc.ID, JobID: alloc.JobID, NodeID: alloc.NodeID, NodeName: alloc.NodeName, ModifyIndex: alloc.ModifyIndex,
			CreateTime: alloc.CreateTime, DesiredStatus: alloc.DesiredStatus, DesiredDescription: alloc.DesiredDescription,
			ClientStatus: alloc.ClientStatus, ClientDescription: alloc.ClientDescription, TaskStates: alloc.TaskStates,
		})
	case api.TopicNode:
		n, err := event.Node()
		if n == nil {
			return err
		}
		if r.sawNode(r.newNode(n)); event.Type == "NodeDeregistration" {
			delete(r.nodes, n.ID)
		}
	default:
	}
	return nil
}
