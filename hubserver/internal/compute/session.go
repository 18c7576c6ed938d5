package compute

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/kernel"
)

// linkPatience is how long a caller waits for a running kernel to answer.
const linkPatience = time.Minute

// A session is the hub's conversation with one kernel, for all of its clients.
type session struct {
	slot *slot
	box  *fleet.Sandbox
	ctx  context.Context // ends when the kernel begins to stop, or the hub does

	toldOfUnsaved atomic.Bool

	sending sync.Mutex // keeps cells in the order in which the kernel gets them

	mu     sync.Mutex
	link   *kernel.Link  // nil while there is none that works
	linked chan struct{} // closed and replaced when there is one again
	met    bool          // it has been sent messages, perhaps by another hub
	cells  []*cell       // that have had no reply, oldest first
}

func (sl *slot) newSession(box *fleet.Sandbox, met bool) *session {
	ctx, cancel := context.WithCancel(box.Context())
	k := &session{slot: sl, box: box, ctx: ctx, linked: make(chan struct{}), met: met}
	box.KeepWhile(k.inUse)
	k.limitIdle()
	sl.service.spawn(func() {
		defer cancel()
		defer context.AfterFunc(sl.service.ctx, cancel)()
		k.run()
	})
	return k
}

func (k *session) limitIdle() {
	if n := k.slot.notebook; n != nil {
		k.box.LimitIdle(time.Duration(n.record.Load().IdleTimeout * float64(time.Second)))
	}
}

func (k *session) notebooks() []*Notebook {
	if n := k.slot.notebook; n != nil {
		return []*Notebook{n}
	}
	return slices.DeleteFunc(k.slot.service.all(), func(n *Notebook) bool { return n.slot() != k.slot })
}

func (k *session) inUse() bool {
	return k.state() == "busy" || slices.ContainsFunc(k.notebooks(), func(n *Notebook) bool { return len(n.attached()) > 0 })
}

func (k *session) state() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case len(k.cells) > 0:
		return "busy"
	case k.link == nil:
		return "starting"
	}
	return "idle"
}

func (k *session) run() {
	_ = k.box.AwaitRunning(k.ctx)
	for pause := 10 * time.Millisecond; k.ctx.Err() == nil; pause = min(2*pause, time.Second) {
		if err := k.serveLink(); errors.Is(err, kernel.ErrHostile) {
			k.box.Stop(fleet.Misbehaved, "It was stopped because "+err.Error()+".")
		}
		select {
		case <-time.After(pause):
		case <-k.ctx.Done():
		}
	}
	if k.slot.service.ctx.Err() == nil {
		k.reportDeath()
	}
}

// serveLink holds one link until it fails.
func (k *session) serveLink() error {
	link, err := kernel.Dial(k.ctx, k.box.Dial, k.box.Token(fleet.KernelKey))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(k.ctx)
	context.AfterFunc(ctx, link.Close)
	heard, hear := context.WithCancel(ctx)
	answered, answer := context.WithCancel(ctx)
	var greeting sync.WaitGroup
	greeting.Go(func() { k.offerLinkWhenReady(ctx, link, heard.Done(), answered.Done()) })
	err = link.Receive(func(m *kernel.Message) {
		switch m.Channel {
		case kernel.IOPub:
			hear()
		case kernel.Shell:
			answer()
		}
		k.trackCells(m)
	})
	cancel()
	hear()
	answer()
	greeting.Wait()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.link = nil
	return err
}

func infoRequest(channel kernel.Channel) *kernel.Message {
	return kernel.New(channel, "kernel_info_request", kernel.Header{}, struct{}{})
}

// offerLinkWhenReady offers the link once outputs are sure to arrive. A new kernel must also
// have finished starting, or that would count as its first cell's time.
func (k *session) offerLinkWhenReady(ctx context.Context, link *kernel.Link, heard, answered <-chan struct{}) {
	k.mu.Lock()
	met := k.met
	k.mu.Unlock()
	for pause, waiting := 20*time.Millisecond, true; waiting; pause = min(2*pause, time.Second) {
		if met {
			_ = link.Send(infoRequest(kernel.Control)) // which is answered during a cell too
		} else {
			_ = link.Send(infoRequest(kernel.Shell))
		}
		select {
		case <-heard:
			waiting = false
		case <-time.After(pause):
			if met && pause == time.Second {
				_ = link.Send(infoRequest(kernel.Shell))
			}
		}
	}
	if met {
		// Whatever it may be running holds up this answer, and so gets a time limit.
		_ = k.submit(link, infoRequest(kernel.Shell), "")
	} else {
		<-answered
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if ctx.Err() == nil {
		k.link, k.met = link, true
		close(k.linked)
		k.linked = make(chan struct{})
	}
}

func (k *session) awaitLink(ctx context.Context) (*kernel.Link, error) {
	for {
		k.mu.Lock()
		link, linked := k.link, k.linked
		k.mu.Unlock()
		if link != nil && k.ctx.Err() == nil {
			return link, nil
		}
		if err := k.box.AwaitRunning(ctx); ctx.Err() != nil {
			return nil, errInterrupted
		} else if err != nil {
			return nil, apierr.New(http.StatusBadGateway, "The kernel is not running. %v", err)
		} else if k.ctx.Err() != nil {
			return nil, apierr.New(http.StatusServiceUnavailable, "The hub is stopping. Try again.")
		}
		select {
		case <-linked:
		case <-k.ctx.Done():
		case <-ctx.Done():
		case <-time.After(linkPatience):
			return nil, apierr.New(http.StatusGatewayTimeout, "The kernel does not answer. Restart it.")
		}
	}
}

// deliver passes a message on. A shared kernel's goes only to the notebook that
// caused it, whose id the hub sent as the request's username.
func (k *session) deliver(m *kernel.Message) {
	n := k.slot.notebook
	if n == nil {
		n = k.slot.service.find(m.Parent.Username)
	}
	if n == nil || m.Parent.Session == kernel.HubSession {
		return
	}
	clients := n.attached()
	if k.slot != n.own && k.slot != n.slot() {
		// It has left for another profile, but some may still wait for a cell here.
		clients = slices.DeleteFunc(slices.Clone(clients), func(c *Client) bool { return c.kernel.Load() != k })
	}
	send(clients, m)
}

// reportDeath ends the cells that a kernel took with it, and tells its clients.
func (k *session) reportDeath() {
	reason := k.box.Status().Reason
	if reason == nil {
		return
	}
	k.mu.Lock()
	lost, met := k.takeCells(len(k.cells)), k.met
	k.mu.Unlock()
	k.failCells(lost, "KernelDied", strings.TrimSpace("The kernel has ended, and its variables are lost. "+reason.Detail))
	if cause := fleet.Cause(reason.Cause); met && cause != fleet.Restarted {
		for _, n := range k.notebooks() {
			send(n.attached(), kernel.Status(kernel.Header{}, "restarting")) // as it will, with the next message
		}
	}
}
