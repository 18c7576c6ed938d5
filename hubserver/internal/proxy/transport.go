package proxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"sync"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/budget"
)

const maxInterim = 16

// A transport reuses connections only for requests that are safe to send twice,
// since an app may close a connection at any time without saying so.
type transport struct {
	pooled pool
	fresh  http.Transport
}

// newTransport closes every connection that it made when life ends.
func newTransport(life context.Context, dial func(context.Context) (net.Conn, error), mostIdle int) *transport {
	dialBound := func(ctx context.Context) (net.Conn, error) {
		conn, err := dial(ctx)
		if err != nil {
			return nil, err
		}
		return &boundConn{Conn: conn, unbind: context.AfterFunc(life, func() { _ = conn.Close() })}, nil
	}
	return &transport{pooled: pool{dial: dialBound, mostIdle: mostIdle}, fresh: http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := dialBound(ctx)
			if err != nil {
				return nil, err
			}
			head := ctx.Value(headKey{}).(*headMeter)
			head.from = conn
			return &uploadConn{Conn: conn, head: head, closed: make(chan struct{})}, nil
		},
		DisableCompression:    true,
		DisableKeepAlives:     true,
		ExpectContinueTimeout: time.Second,
	}}
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	// ReverseProxy passes 1xx answers on through this hook, unseen by ModifyResponse.
	if trace := httptrace.ContextClientTrace(r.Context()); trace != nil && trace.Got1xxResponse != nil {
		forward, count := trace.Got1xxResponse, 0
		trace.Got1xxResponse = func(code int, header textproto.MIMEHeader) error {
			if count++; count > maxInterim {
				return errors.New("the app sent too many 1xx answers")
			}
			filterResponse(http.Header(header))
			return forward(code, header)
		}
	}
	safe := r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions
	if safe && r.Body == nil && r.Header.Get("Upgrade") == "" {
		return t.pooled.RoundTrip(r)
	}
	head := new(headMeter)
	head.begin(budget.LeaseOf(r.Context()))
	defer head.end()
	return t.fresh.RoundTrip(r.WithContext(context.WithValue(r.Context(), headKey{}, head)))
}

// headKey leads a fresh connection to the meter of the one request that it is for.
type headKey struct{}

type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c *boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

type uploadConn struct {
	net.Conn
	head    *headMeter
	closed  chan struct{}
	closing sync.Once
}

func (c *uploadConn) Read(p []byte) (int, error) { return c.head.Read(p) }

// Write holds an error back for a moment. An app that refuses an upload answers
// and closes, and net/http would report the failed write in place of the answer.
func (c *uploadConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil {
		select {
		case <-c.closed:
		case <-time.After(time.Second):
		}
	}
	return n, err
}

func (c *uploadConn) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return c.Conn.Close()
}
