package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/events"
	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/node/cgroups"
	"github.com/sandhub/sandhub/internal/node/containerspec"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// allocLabel is put on every container by Nomad.
const allocLabel = "com.hashicorp.nomad.alloc_id"

// containers follows the sandboxes of the agent's runner, and no other containers.
// Each goes by its allocation under Nomad, and by its job under the Docker runner.
type containers struct {
	docker     *client.Client
	guard      *guard
	log        *slog.Logger
	listed     chan struct{} // closed once those that ran before the agent are known
	markListed func()
	launcher   *launcher   // which hears of each; nil under Nomad
	stopping   func() bool // whether the machine is shutting down

	mu      sync.Mutex
	live    map[string]*liveContainer // by allocation, as are the others
	dead    map[string]*deadContainer
	removed map[string]bool
	stopped map[string]*sandbox.Failure // why it was made to end, which Nomad takes for an exit

	throttles map[string]cgroups.Throttle // by container
}

type liveContainer struct {
	id      string
	life    context.Context
	end     context.CancelFunc
	inspect func() (details, error)
	secure  func() error // returns once it is fit for a command
}

func newContainers(docker *client.Client, guard *guard, log *slog.Logger) *containers {
	listed := make(chan struct{})
	return &containers{
		docker: docker, guard: guard, log: log,
		listed: listed, markListed: sync.OnceFunc(func() { close(listed) }), stopping: systemIsStopping,
		live: map[string]*liveContainer{}, dead: map[string]*deadContainer{}, removed: map[string]bool{}, stopped: map[string]*sandbox.Failure{},
		throttles: map[string]cgroups.Throttle{},
	}
}

func (c *containers) keyLabel() string {
	if c.launcher != nil {
		return nodeapi.SandboxLabel
	}
	return allocLabel
}

func (c *containers) filter() client.Filters {
	if c.launcher != nil {
		return client.Filters{}.Add("label", nodeapi.SandboxLabel, containerspec.RecordLabel)
	}
	return client.Filters{}.Add("label", nodeapi.SandboxLabel, allocLabel)
}

// list asks Docker for an allocation's containers, newest first, whether they run or not.
func (c *containers) list(ctx context.Context, alloc string) ([]container.Summary, error) {
	found, err := c.docker.ContainerList(ctx, client.ContainerListOptions{
		All: true, Filters: c.filter().Add("label", c.keyLabel()+"="+alloc),
	})
	return found.Items, err
}

func eventsFromNow() string {
	now := time.Now()
	return fmt.Sprintf("%d.%09d", now.Unix(), now.Nanosecond())
}

// follow tracks containers until Docker's event stream breaks.
func (c *containers) follow(ctx context.Context) error {
	streaming, cancel := context.WithCancel(ctx)
	defer cancel()
	stream := c.docker.Events(streaming, client.EventsListOptions{
		Since:   eventsFromNow(),
		Filters: c.filter().Add("type", "container").Add("event", string(events.ActionStart), string(events.ActionKill), string(events.ActionDie)),
	})
	if err := c.resync(ctx); err != nil {
		return err
	}
	c.markListed()
	for {
		select {
		case err := <-stream.Err:
			return fmt.Errorf("the stream broke: %w", err)
		case event := <-stream.Messages:
			switch alloc := event.Actor.Attributes[c.keyLabel()]; event.Action {
			case events.ActionStart:
				c.started(ctx, event.Actor.ID, event.Actor.Attributes, c.secure)
			case events.ActionKill:
				c.signalled(alloc, event.Actor.Attributes["signal"])
				c.liftDiskCap(event.Actor.ID, event.Actor.Attributes["signal"])
			default:
				c.died(ctx, event.Actor.ID, event.Actor.Attributes)
			}
		}
	}
}

func (c *containers) resync(ctx context.Context) error {
	list, err := c.docker.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: c.filter()})
	if err != nil {
		return err
	}
	running, listed := map[string]bool{}, map[string]bool{}
	for _, found := range list.Items {
		switch found.State {
		case container.StateRunning, container.StatePaused:
			running[found.ID] = true
			c.started(ctx, found.ID, found.Labels, c.adopt)
			go c.noticeEarlierEnd(ctx, found.ID, found.Labels)
		case container.StateExited, container.StateDead:
			c.died(ctx, found.ID, found.Labels)
		default: // about to start or to vanish; an event follows
			continue
		}
		listed[found.Labels[c.keyLabel()]] = true
	}
	if c.launcher != nil {
		c.launcher.sawAll(listed)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for alloc, live := range c.live {
		if !running[live.id] {
			live.end()
			delete(c.live, alloc)
		}
	}
	return nil
}

// noticeEarlierEnd stands in for a "die" from before the stream began: Docker lists a container as running for a moment after that.
func (c *containers) noticeEarlierEnd(ctx context.Context, id string, labels map[string]string) {
	live, err := c.find(labels[c.keyLabel()])
	if err != nil || live.id != id {
		return
	}
	if _, err := live.inspect(); errors.Is(err, sandbox.ErrNotRunning) && live.life.Err() == nil {
		c.died(ctx, id, labels)
	}
}

// started must not wait for Docker: a late "die" would leave an address with the wrong owner.
func (c *containers) started(ctx context.Context, id string, labels map[string]string, secure func(string, details) error) {
	alloc := labels[c.keyLabel()]
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.removed[alloc] {
		go c.discard(ctx, id)
		return
	}
	live := c.live[alloc]
	if live == nil || live.id != id {
		live = &liveContainer{id: id}
		live.life, live.end = context.WithCancel(ctx)
		c.live[alloc] = live
	}
	inspect := sync.OnceValues(func() (details, error) { return c.inspect(live.life, id) })
	live.inspect, live.secure = inspect, sync.OnceValue(func() error {
		d, err := inspect()
		if err != nil {
			return err
		}
		return secure(alloc, d)
	})
	go live.secure() //nolint:errcheck // whoever enters the container gets the error
	if c.launcher != nil {
		c.launcher.sawStart(alloc, labels)
	}
}

// awaitInspections returns once the guard has been told of every container that is known to run.
func (c *containers) awaitInspections() {
	c.mu.Lock()
	allocs := slices.Collect(maps.Keys(c.live))
	c.mu.Unlock()
	for _, alloc := range allocs {
		_, _ = c.running(alloc)
	}
}

// running finds an allocation's container, from memory once it has been inspected.
func (c *containers) running(alloc string) (details, error) {
	live, err := c.find(alloc)
	if err != nil {
		return details{}, err
	}
	return live.inspect()
}

// secured is running, for a caller who is about to run a command there.
func (c *containers) secured(alloc string) (details, error) {
	live, err := c.find(alloc)
	if err == nil {
		err = live.secure()
	}
	if err != nil {
		return details{}, err
	}
	return live.inspect()
}

func (c *containers) find(alloc string) (liveContainer, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if live := c.live[alloc]; live != nil {
		return *live, nil
	}
	return liveContainer{}, sandbox.ErrNotRunning
}
