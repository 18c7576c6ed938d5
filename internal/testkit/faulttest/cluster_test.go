package faulttest_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sandhub/sandhub/internal/runner/memory"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/faulttest"
)

// A cluster is the in-memory runner at a distance: calls take time, and the line
// to it can fail. Its kernels and jobs behave as the driver expects of real ones.
type cluster struct {
	*memory.Runner

	mu      sync.Mutex
	random  *rand.Rand
	down    bool
	cutOff  bool          // from its sandboxes, though not from its API
	changed chan struct{} // closed and replaced when down changes
	dead    chan struct{} // set while the hub is being killed, and closed once it is
	called  chan struct{} // takes a value when a call sets out, and when it has had its effect
	kernels map[string]*kernel

	extra []faulttest.Trace // that no sandbox accounts for
}

func newCluster(seed uint64) *cluster {
	app := func(spec sandbox.Spec) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, spec.Env["SANDHUB_PREFIX"]) })
	}
	return &cluster{
		Runner: memory.New(app), random: rand.New(rand.NewPCG(seed, seed)),
		changed: make(chan struct{}), called: make(chan struct{}), kernels: map[string]*kernel{},
	}
}

var errDown = errors.New("the cluster does not answer")

// travel is one way of a call. A hub that is being killed gets no further.
func (c *cluster) travel(ctx context.Context, needsAPI bool) error {
	c.mu.Lock()
	delay := time.Duration(c.random.IntN(3)) * 50 * time.Millisecond
	c.mu.Unlock()
	if needsAPI {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
	c.mu.Lock()
	down, cutOff, dead := c.down, c.cutOff, c.dead
	c.mu.Unlock()
	if dead != nil {
		select {
		case <-dead:
		case <-ctx.Done():
		}
		return context.Canceled
	} else if down && needsAPI || cutOff && !needsAPI {
		return errDown
	}
	return ctx.Err()
}

// call may have its effect and yet fail.
func (c *cluster) call(ctx context.Context, effect func() error) error {
	c.announce()
	if err := c.travel(ctx, true); err != nil {
		return err
	}
	if err := effect(); err != nil {
		return err
	}
	c.announce()
	return c.travel(ctx, true)
}

func (c *cluster) announce() {
	select {
	case c.called <- struct{}{}:
	default:
	}
}

func (c *cluster) Start(ctx context.Context, spec sandbox.Spec) error {
	return c.call(ctx, func() error { return c.Runner.Start(ctx, spec) })
}

func (c *cluster) Stop(ctx context.Context, id string) error {
	return c.call(ctx, func() error { return c.remove(id) })
}

func (c *cluster) remove(id string) error {
	defer c.hangUp(id)
	return c.Runner.Stop(context.Background(), id)
}

func (c *cluster) List(ctx context.Context) (ids []string, err error) {
	err = c.call(ctx, func() (err error) {
		ids, err = c.Runner.List(ctx)
		return err
	})
	return ids, err
}

// Watch is silent during an outage, and catches up after it.
func (c *cluster) Watch(ctx context.Context, report func(sandbox.Status)) {
	for ctx.Err() == nil {
		_ = c.travel(ctx, true)
		c.mu.Lock()
		down, changed := c.down, c.changed
		c.mu.Unlock()
		stream, cancel := context.WithCancel(ctx)
		var following sync.WaitGroup
		if !down {
			following.Go(func() { c.Runner.Watch(stream, report) })
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
		cancel()
		following.Wait()
	}
}

func (c *cluster) setDown(down bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.changed)
	c.down, c.changed = down, make(chan struct{})
}

func (c *cluster) setCutOff(cutOff bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cutOff = cutOff
}

// without keeps every call from its effect while kill runs.
func (c *cluster) without(kill func()) {
	c.mu.Lock()
	c.dead = make(chan struct{})
	c.mu.Unlock()
	kill()
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.dead)
	c.dead = nil
}

func (c *cluster) running(ctx context.Context, id string) (sandbox.Spec, error) {
	if err := c.travel(ctx, false); err != nil {
		return sandbox.Spec{}, err
	}
	specs := c.Specs()
	at := slices.IndexFunc(specs, func(spec sandbox.Spec) bool { return spec.ID == id })
	if _, err := c.Runner.Stats(ctx, id); err != nil || at < 0 {
		return sandbox.Spec{}, sandbox.ErrNotRunning
	}
	return specs[at], nil
}

func (c *cluster) Stats(ctx context.Context, id string) (sandbox.Stats, error) {
	_, err := c.running(ctx, id)
	return sandbox.Stats{}, err
}

func (c *cluster) Dial(ctx context.Context, id string, port int) (net.Conn, error) {
	spec, err := c.running(ctx, id)
	if err != nil {
		return nil, err
	} else if !spec.Headless {
		return c.Runner.Dial(ctx, id, port)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kernels[id] == nil {
		c.kernels[id] = newKernel(spec.Env["SANDHUB_KERNEL_KEY"])
	}
	return c.kernels[id].dial(port), nil
}

func (c *cluster) hangUp(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if k := c.kernels[id]; k != nil {
		k.end()
		delete(c.kernels, id)
	}
}

// Exec is how a job gets its files. It then prints its last argument, and ends.
func (c *cluster) Exec(ctx context.Context, id string, _ sandbox.Command) (int, error) {
	spec, err := c.running(ctx, id)
	if err == nil {
		time.AfterFunc(200*time.Millisecond, func() {
			c.End(id, sandbox.Failure{Cause: sandbox.Exited, Output: spec.Command[len(spec.Command)-1] + "\n"})
		})
	}
	return 0, err
}

// lose ends about half of the sandboxes. If they vanish, no event tells of it.
func (c *cluster) lose(random *rand.Rand, vanish bool) {
	for _, spec := range c.Specs() {
		switch {
		case random.IntN(2) == 0:
		case vanish:
			_ = c.remove(spec.ID)
		default:
			c.End(spec.ID, sandbox.Failure{Cause: sandbox.Lost, Detail: "It vanished."})
			c.hangUp(spec.ID)
		}
	}
}

func (c *cluster) traces() (traces []faulttest.Trace, _ error) {
	for _, spec := range c.Specs() {
		traces = append(traces, faulttest.Trace{Kind: "sandbox", Name: spec.ID, Sandbox: spec.ID, Owner: spec.Owner})
	}
	return append(traces, c.extra...), nil
}
