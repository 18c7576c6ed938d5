package proxy

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"slices"
	"sync"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/budget"
)

const (
	maxIdle     = 64
	idleTimeout = time.Minute
	// A connection that is used again sooner than this costs no goroutine.
	watchAfter = 5 * time.Millisecond
)

// A pool carries requests that have no body and are safe to send twice. It writes
// and reads on the caller's goroutine, where http.Transport would hand each
// request to two others, which costs more than all of the hub's own work.
type pool struct {
	dial     func(context.Context) (net.Conn, error)
	mostIdle int

	mu   sync.Mutex
	idle []*pooledConn // longest idle first
}

type pooledConn struct {
	net.Conn
	head    headMeter
	in      *bufio.Reader
	out     *bufio.Writer
	watcher *time.Timer   // nil until it is first idle
	watched chan struct{} // the watcher has let go of in
}

func (p *pool) RoundTrip(r *http.Request) (*http.Response, error) {
	if c := p.take(); c != nil {
		// An app may have closed an idle connection, with or without a 408.
		resp, err := p.exchange(c, r)
		if err == nil && resp.StatusCode != http.StatusRequestTimeout {
			return resp, nil
		} else if err == nil {
			_ = resp.Body.Close()
		}
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	conn, err := p.dial(r.Context())
	if err != nil {
		return nil, err
	}
	c := &pooledConn{Conn: conn, out: bufio.NewWriter(conn), watched: make(chan struct{}, 1)}
	c.head.from = conn
	c.in = bufio.NewReader(&c.head)
	return p.exchange(c, r)
}

func (p *pool) exchange(c *pooledConn, r *http.Request) (*http.Response, error) {
	detach := context.AfterFunc(r.Context(), func() { _ = c.Close() })
	resp, err := c.sendAndReadHead(r)
	if err != nil {
		detach()
		_ = c.Close()
		return nil, err
	}
	resp.Body = &pooledBody{content: resp.Body, pool: p, conn: c, detach: detach, reusable: !resp.Close, ended: resp.Body == http.NoBody}
	return resp, nil
}

func (c *pooledConn) sendAndReadHead(r *http.Request) (*http.Response, error) {
	watching := c.watcher != nil && !c.watcher.Stop()
	if err := errors.Join(r.Write(c.out), c.out.Flush()); err != nil {
		return nil, err
	}
	if watching {
		<-c.watched
	}
	c.head.begin(budget.LeaseOf(r.Context()))
	for {
		resp, err := http.ReadResponse(c.in, r)
		switch {
		case err != nil:
			return nil, err
		case resp.StatusCode == http.StatusSwitchingProtocols:
			return nil, errors.New("the app switched protocols unasked")
		case resp.StatusCode/100 != 1:
			c.head.end()
			return resp, nil
		}
		if trace := httptrace.ContextClientTrace(r.Context()); trace != nil && trace.Got1xxResponse != nil {
			if err := trace.Got1xxResponse(resp.StatusCode, textproto.MIMEHeader(resp.Header)); err != nil {
				return nil, err
			}
		}
	}
}

// A pooledBody gives its connection back if it was read to its end.
type pooledBody struct {
	content         io.Reader
	pool            *pool
	conn            *pooledConn
	detach          func() bool
	reusable, ended bool
}

func (b *pooledBody) Read(p []byte) (int, error) {
	n, err := b.content.Read(p)
	b.ended = errors.Is(err, io.EOF)
	return n, err
}

// Close does not close the content, which would read an endless stream to its end.
func (b *pooledBody) Close() error {
	c := b.conn
	if b.conn = nil; c == nil || (b.detach() && b.reusable && b.ended && c.in.Buffered() == 0 && b.pool.put(c)) {
		return nil
	}
	return c.Close()
}

func (p *pool) take() *pooledConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return nil
	}
	c := p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	return c
}

func (p *pool) put(c *pooledConn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == p.mostIdle {
		return false
	}
	p.idle = append(p.idle, c)
	if c.watcher == nil {
		c.watcher = time.AfterFunc(watchAfter, func() { p.watch(c) })
	} else {
		c.watcher.Reset(watchAfter)
	}
	return true
}

// watch drops a connection that the app closes or writes to while it is idle.
// Otherwise those bytes would pass for the answer to the next request.
func (p *pool) watch(c *pooledConn) {
	expiry := time.AfterFunc(idleTimeout, func() { p.dropIfIdle(c) })
	_, _ = c.in.Peek(1)
	expiry.Stop()
	p.dropIfIdle(c)
	c.watched <- struct{}{}
}

func (p *pool) dropIfIdle(c *pooledConn) {
	p.mu.Lock()
	i := slices.Index(p.idle, c)
	if i >= 0 {
		p.idle = slices.Delete(p.idle, i, i+1)
	}
	p.mu.Unlock()
	if i >= 0 {
		_ = c.Close()
	}
}
