package agent

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// linger is how long an ended sandbox is remembered, if no hub comes for it.
const linger = 10 * time.Minute

type deadContainer struct {
	id             string
	output         func() ([]byte, error)
	duringShutdown func() bool
}

func (c *containers) died(ctx context.Context, id string, labels map[string]string) {
	alloc := labels[c.keyLabel()]
	c.mu.Lock()
	defer c.mu.Unlock()
	if live := c.live[alloc]; live != nil && live.id == id {
		live.end()
		delete(c.live, alloc)
	}
	if c.removed[alloc] {
		go c.discard(ctx, id)
		return
	}
	dead := &deadContainer{
		id: id, duringShutdown: sync.OnceValue(c.stopping),
		output: sync.OnceValues(func() ([]byte, error) { return c.outputOfEnded(ctx, id) }),
	}
	c.dead[alloc] = dead
	go dead.duringShutdown()
	go dead.output() //nolint:errcheck // at once, since Nomad may be set to delete the container
	time.AfterFunc(linger, func() {
		c.mu.Lock()
		delete(c.dead, alloc)
		c.mu.Unlock()
		if c.launcher == nil { // else it is the only record of the end, and waits for its hub
			c.discard(ctx, id)
		}
	})
	if c.launcher != nil {
		c.launcher.sawDeath(alloc, labels)
	}
}

// sigkill is that signal as Docker's events give it.
const sigkill = "9"

// signalled notes the signal with which Docker begins to stop a container, as it
// does with all when it shuts down. Nomad and the agent send only SIGKILL.
func (c *containers) signalled(alloc, signal string) {
	if signal != sigkill {
		c.noteStop(alloc, &sandbox.Failure{Cause: sandbox.Lost, Detail: "Docker stopped the sandbox, as it does when it restarts or shuts down."})
		return
	}
	c.mu.Lock()
	byAnother := c.launcher != nil && !c.removed[alloc] && c.stopped[alloc] == nil
	c.mu.Unlock()
	if byAnother {
		c.noteStop(alloc, &sandbox.Failure{Cause: sandbox.Lost, Detail: "The sandbox was killed in Docker by someone other than the hub."})
	}
}

// abort kills a sandbox, and keeps the reason for the hub.
func (c *containers) abort(alloc string, d details, why *sandbox.Failure) {
	c.log.Warn("ending a sandbox", "container", d.id, "error", why)
	c.noteStop(alloc, why)
	persist(d.life, c.log, "killing a sandbox", func(ctx context.Context) error {
		_, err := c.docker.ContainerKill(ctx, d.id, client.ContainerKillOptions{})
		return err
	})
}

func (c *containers) noteStop(alloc string, why *sandbox.Failure) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped[alloc] = why
	time.AfterFunc(linger, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.stopped, alloc)
	})
}

// remove deletes an allocation's containers. Nomad may be in the middle of
// starting one, so the allocation is barred for a while too.
func (c *containers) remove(ctx context.Context, alloc string) error {
	c.mu.Lock()
	c.removed[alloc] = true
	delete(c.dead, alloc)
	if live := c.live[alloc]; live != nil {
		live.end()
		delete(c.live, alloc)
	}
	c.mu.Unlock()
	time.AfterFunc(linger, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.removed, alloc)
	})

	list, err := c.list(ctx, alloc)
	if err != nil {
		return err
	}
	for _, found := range list {
		if c.launcher == nil && found.State == container.StateCreated {
			if err := c.letNomadFind(ctx, found.ID); err != nil {
				return err
			}
		}
		if err := removeContainer(ctx, c.docker, found.ID); err != nil {
			return err
		}
	}
	return nil
}

// nomadLookup is ample for Nomad to look up a container that it has just created.
const nomadLookup = 5 * time.Second

// letNomadFind waits until a container has started, or should have. Nomad panics if one is gone before that lookup.
func (c *containers) letNomadFind(ctx context.Context, id string) error {
	for began := time.Now(); time.Since(began) < nomadLookup; {
		found, err := c.docker.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
		if err != nil || found.Container.State.Status != container.StateCreated {
			break // the removal meets the same error
		}
		if err := pause(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func (c *containers) wasRemoved(alloc string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.removed[alloc]
}

func (c *containers) discard(ctx context.Context, id string) {
	if err := removeContainer(ctx, c.docker, id); err != nil && ctx.Err() == nil {
		c.log.Warn("an ended sandbox is left in Docker", "error", err)
	}
}

func removeContainer(ctx context.Context, docker *client.Client, id string) error {
	_, err := docker.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsConflict(err) { // someone else is removing it
		wait := docker.ContainerWait(ctx, id, client.ContainerWaitOptions{Condition: container.WaitConditionRemoved})
		select {
		case <-wait.Result:
			err = nil
		case err = <-wait.Error:
		}
	}
	if err != nil && !errdefs.IsNotFound(err) {
		return fmt.Errorf("removing container %.12s: %w", id, err)
	}
	return nil
}
