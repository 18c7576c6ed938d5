package agent

import (
	"context"
	"log/slog"
	"maps"
	"net/netip"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/sandhub/sandhub/internal/definition/egress"
	"github.com/sandhub/sandhub/internal/node/firewall"
)

const quietTime = 1500 * time.Millisecond

// A guard knows which sandbox has each address, and keeps the firewall in step.
type guard struct {
	firewall     *firewall.Firewall
	log          *slog.Logger
	alwaysClosed []netip.Prefix
	changed      chan struct{}

	mu      sync.Mutex
	closed  []netip.Prefix
	tenants map[netip.Addr]*tenant
}

func newGuard(f *firewall.Firewall, closed []netip.Prefix, log *slog.Logger) *guard {
	return &guard{
		firewall: f, log: log, alwaysClosed: closed, closed: closed,
		changed: make(chan struct{}, 1), tenants: map[netip.Addr]*tenant{},
	}
}

func (g *guard) wake() {
	select {
	case g.changed <- struct{}{}:
	default:
	}
}

// admit gives t its address until it ends, and returns the tenant that stands for it.
func (g *guard) admit(t *tenant) *tenant {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch holder := g.tenants[t.link.Address]; {
	case holder == nil:
	case holder.link == t.link && holder.life.Err() == nil:
		return holder
	case holder.started.After(t.started): // t has ended, and Docker is yet to say so
		return t
	}
	g.tenants[t.link.Address] = t
	g.wake()
	context.AfterFunc(t.life, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.tenants[t.link.Address] == t {
			delete(g.tenants, t.link.Address)
			g.wake()
		}
	})
	return t
}

// caller returns the sandbox that a packet came from, or nil.
func (g *guard) caller(from netip.AddrPort) *tenant {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.tenants[from.Addr().Unmap()]
}

func (g *guard) closeAlso(networks []netip.Prefix) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = slices.Concat(g.alwaysClosed, networks)
	g.wake()
}

// forbids reports whether an address is closed whatever a policy says.
func (g *guard) forbids(address netip.Addr) bool {
	g.mu.Lock()
	closed := g.closed
	g.mu.Unlock()
	return !address.IsGlobalUnicast() && !address.IsLinkLocalUnicast() || isOwnAddress(address) ||
		slices.ContainsFunc(closed, func(network netip.Prefix) bool { return network.Contains(address) })
}

// enforce applies changes until ctx ends. Those that come meanwhile share a transaction.
func (g *guard) enforce(ctx context.Context) {
	var tidying sync.WaitGroup
	defer tidying.Wait()
	tidying.Go(func() { persist(ctx, g.log, "removing the queues of ended sandboxes", firewall.TidyDetours) })
	// A room that starts at once leaves megabytes of garbage, which Go would keep for minutes.
	tidy := time.AfterFunc(quietTime, debug.FreeOSMemory)
	defer tidy.Stop()
	for {
		select {
		case <-g.changed:
			persist(ctx, g.log, "applying the firewall", g.apply)
			tidy.Reset(quietTime)
		case <-ctx.Done():
			return
		}
	}
}

func (g *guard) watch(ctx context.Context) error {
	return g.firewall.Watch(ctx, func() {
		g.log.Warn("a part of the firewall was deleted; loading it again")
		g.wake()
	})
}

func (g *guard) apply(ctx context.Context) error {
	g.mu.Lock()
	tenants := slices.Collect(maps.Values(g.tenants))
	state := firewall.State{Closed: g.closed, Bound: make(map[firewall.Link]egress.Policy, len(tenants))}
	g.mu.Unlock()
	// Tenants also leave when the agent does, and then their rules must stay.
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, t := range tenants {
		state.Bound[t.link] = t.policy
	}
	if err := g.firewall.Apply(state); err != nil {
		return err
	}
	for _, t := range tenants {
		t.markBound()
	}
	return nil
}
