package budget

import (
	"container/list"
	"context"
	"crypto/tls"
	"errors"
	"math/bits"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sandhub/sandhub/hubserver/internal/auth"
)

const (
	lobbySize = 64 << 20
	connCost  = 20 << 10

	// Parsing takes time, and leaves garbage faster than an eviction frees it. So in a crowded
	// lobby, what follows the usual head of a request is read slowly, on all connections together.
	usualHead    = 8 << 10
	longHeadRate = 1 << 20
)

// A Lobby bounds what is held for those who have not shown who they are: connections
// with no request under way, and requests that no account has admitted. It refuses
// nobody new. When it is full, it turns out the oldest of the crowd that holds most.
type Lobby struct {
	evicted   func()
	longHeads Share

	mu     sync.Mutex
	held   int64
	crowds map[crowdKey]*crowd
}

// A crowdKey has more than the network, since a room shares that with whoever is in it.
type crowdKey struct {
	network netip.Prefix
	size    int // the number of bits in the cost
}

type crowd struct {
	occupants list.List // oldest first
	held      int64
}

type occupant struct {
	lobby   *Lobby
	network netip.Prefix
	evict   func() // called with the lobby locked

	// These belong to lobby.mu.
	cost  int64 // 0 while it is not in the lobby
	place *list.Element
}

func (g *occupant) crowdKey() crowdKey { return crowdKey{g.network, bits.Len64(uint64(g.cost))} }

func (g *occupant) setCost(cost int64) {
	l := g.lobby
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recount(g, cost)
	for l.held > lobbySize {
		largest := &crowd{}
		for _, c := range l.crowds {
			if c.held > largest.held {
				largest = c
			}
		}
		out := largest.occupants.Front().Value.(*occupant)
		l.recount(out, 0)
		out.evict()
		l.evicted()
	}
}

func (l *Lobby) recount(g *occupant, cost int64) {
	if g.cost > 0 {
		c := l.crowds[g.crowdKey()]
		c.occupants.Remove(g.place)
		if c.held -= g.cost; c.held == 0 {
			delete(l.crowds, g.crowdKey())
		}
	}
	if l.held, g.cost = l.held+cost-g.cost, cost; cost == 0 {
		return
	}
	c := l.crowds[g.crowdKey()]
	if c == nil {
		c = &crowd{}
		l.crowds[g.crowdKey()] = c
	}
	g.place, c.held = c.occupants.PushBack(g), c.held+cost
}

// NewLobby returns an empty one, which calls evicted for each occupant that it turns out.
func NewLobby(evicted func()) *Lobby {
	return &Lobby{evicted: evicted, longHeads: Bandwidth{rate.NewLimiter(longHeadRate, bulkBurst)}.Share(), crowds: map[crowdKey]*crowd{}}
}

// Listen puts a listener's connections into the lobby. TLS goes on top of it.
func (l *Lobby) Listen(listener net.Listener) net.Listener { return lobbyListener{listener, l} }

type lobbyListener struct {
	net.Listener
	lobby *Lobby
}

func (l lobbyListener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, gone: make(chan struct{})}
	from, _ := netip.ParseAddrPort(accepted.RemoteAddr().String())
	c.guest = occupant{lobby: l.lobby, network: auth.NetworkOf(from.Addr().Unmap()), evict: func() { go c.Close() }}
	c.guest.setCost(connCost)
	return c, nil
}

// A conn is charged for what it has sent since its last request, all of which may be headers.
type conn struct {
	net.Conn
	guest occupant
	gone  chan struct{}

	mu       sync.Mutex
	requests int
	unparsed int64
	closed   bool
}

func (c *conn) Read(p []byte) (int, error) {
	if l := c.guest.lobby; c.inALongHead() && l.crowded() {
		l.longHeads.throttleUntil(c.gone, len(p))
	}
	n, err := c.Conn.Read(p)
	c.update(func() { c.unparsed += int64(n) })
	return n, err
}

func (c *conn) inALongHead() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.requests == 0 && c.unparsed >= usualHead
}

func (l *Lobby) crowded() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.held > lobbySize/2
}

func (c *conn) Close() error {
	c.update(func() {
		if !c.closed {
			close(c.gone)
		}
		c.closed = true
	})
	return c.Conn.Close()
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (c *conn) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wasBusy := c.requests > 0
	change()
	switch {
	case !c.closed && c.requests == 0:
		c.guest.setCost(connCost + HeadCost*c.unparsed)
	case !wasBusy:
		c.guest.setCost(0)
	}
}

type (
	connKey  struct{}
	guestKey struct{}
)

// ConnContext is for the server that serves Listen's connections.
func ConnContext(ctx context.Context, c net.Conn) context.Context {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	return context.WithValue(ctx, connKey{}, c)
}

// Receive keeps each request in the lobby, in the place of its connection, until it leaves or ends.
func (l *Lobby) Receive(proxies []netip.Prefix, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := r.Context().Value(connKey{}).(*conn)
		c.update(func() { c.requests++ })
		defer c.update(func() { c.requests, c.unparsed = c.requests-1, 0 })

		client, _ := auth.ClientBehind(proxies, r)
		g := &occupant{lobby: l, network: auth.NetworkOf(client), evict: c.guest.evict}
		if r.ProtoMajor == 2 { // its connection may carry other people's
			var evicting sync.WaitGroup
			defer evicting.Wait()
			g.evict = func() { evicting.Go(func() { expire(w) }) }
		}
		g.setCost(connCost + costOf(r))
		defer g.setCost(0)
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), guestKey{}, g)))
	})
}

func expire(w http.ResponseWriter) {
	stream, past := http.NewResponseController(w), time.Unix(1, 0)
	_, _ = stream.SetReadDeadline(past), stream.SetWriteDeadline(past)
}

// LeaveLobby is for a request whose sender is known. Admit calls it.
func LeaveLobby(r *http.Request) {
	if g, ok := r.Context().Value(guestKey{}).(*occupant); ok {
		g.setCost(0)
	}
}
