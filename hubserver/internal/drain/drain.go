// Package drain stops HTTP servers without failing a request. It is for a hub whose
// sockets outlive it, where whatever it has not accepted waits for the next hub.
//
// http.Server.Shutdown does not serve. It closes connections that are in constant use
// between two requests, drops a request that it has just read, and keeps everybody
// waiting for as long as one download goes on.
package drain

import (
	"context"
	"maps"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// quiet is how long a connection must have been unused to be closed unannounced.
const quiet = time.Second

// A Drain follows the connections of servers.
type Drain struct {
	stopping atomic.Bool

	mu    sync.Mutex
	conns map[net.Conn]time.Time // since when each is unused; zero during a request
	hurry chan struct{}          // closed and replaced by each Finish
}

// New returns a Drain with no servers.
func New() *Drain { return &Drain{conns: map[net.Conn]time.Time{}, hurry: make(chan struct{})} }

type drainKey struct{}

// Follow takes in a server that has not begun to serve.
func (d *Drain) Follow(server *http.Server) {
	next := server.Handler
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if d.stopping.Load() && r.Header.Get("Upgrade") == "" {
			w.Header().Set("Connection", "close") // which HTTP/2 turns into GOAWAY
		}
		next.ServeHTTP(w, r)
	})
	server.ConnState = d.trackConn
	server.BaseContext = func(net.Listener) context.Context { return context.WithValue(context.Background(), drainKey{}, d) }
}

func (d *Drain) trackConn(conn net.Conn, state http.ConnState) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch state {
	case http.StateNew, http.StateIdle:
		d.conns[conn] = time.Now()
	case http.StateActive:
		d.conns[conn] = time.Time{}
	case http.StateHijacked, http.StateClosed:
		delete(d.conns, conn)
	}
}

// Hurry is closed when a request that only waits should answer, since its client will ask again.
func Hurry(ctx context.Context) <-chan struct{} {
	d, ok := ctx.Value(drainKey{}).(*Drain)
	if !ok {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.hurry
}

// Finish waits until the connections that are open now have ended, but not for websockets.
// From now on, each answer is the last on its connection.
func (d *Drain) Finish(patience time.Duration) {
	d.stopping.Store(true)
	d.mu.Lock()
	awaited := maps.Clone(d.conns)
	close(d.hurry)
	d.hurry = make(chan struct{})
	d.mu.Unlock()
	for end := time.Now().Add(patience); d.closeQuiet(awaited) && time.Now().Before(end); {
		time.Sleep(10 * time.Millisecond)
	}
}

// closeQuiet closes the quiet ones among the awaited, and reports whether any remain.
func (d *Drain) closeQuiet(awaited map[net.Conn]time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for conn := range awaited {
		if since, open := d.conns[conn]; !open {
			delete(awaited, conn)
		} else if !since.IsZero() && time.Since(since) >= quiet {
			go conn.Close() // TLS says goodbye, which may block
			delete(awaited, conn)
		}
	}
	return len(awaited) > 0
}
