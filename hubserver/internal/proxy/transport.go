package proxy

import (
	"context"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"sync"
	"time"
)

// A transport reuses connections only for requests that are safe to send twice.
// An app may close a connection at any time without saying so. net/http then
// repeats such a request on another; any other request would fail.
type transport struct{ pooled, fresh *http.Transport }

// newTransport closes every connection that it made when life ends.
func newTransport(life context.Context, dial func(context.Context) (net.Conn, error)) *transport {
	pooled := &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := dial(ctx)
			if err != nil {
				return nil, err
			}
			return &boundConn{Conn: conn, closed: make(chan struct{}), unbind: context.AfterFunc(life, func() { _ = conn.Close() })}, nil
		},
		DisableCompression:     true,
		MaxIdleConnsPerHost:    64,
		IdleConnTimeout:        time.Minute,
		ExpectContinueTimeout:  time.Second,
		MaxResponseHeaderBytes: 256 << 10,
	}
	fresh := pooled.Clone()
	fresh.DisableKeepAlives = true
	return &transport{pooled: pooled, fresh: fresh}
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	// ReverseProxy passes 1xx answers on through this hook, unseen by ModifyResponse.
	if trace := httptrace.ContextClientTrace(r.Context()); trace != nil && trace.Got1xxResponse != nil {
		forward := trace.Got1xxResponse
		trace.Got1xxResponse = func(code int, header textproto.MIMEHeader) error {
			filterResponse(http.Header(header))
			return forward(code, header)
		}
	}
	if r.Body == nil && (r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions) {
		return t.pooled.RoundTrip(r)
	}
	return t.fresh.RoundTrip(r)
}

type boundConn struct {
	net.Conn
	unbind  func() bool
	closed  chan struct{}
	closing sync.Once
}

// Write holds an error back for a moment. An app that refuses an upload answers
// and closes, and net/http would report the failed write in place of the answer.
func (c *boundConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil {
		select {
		case <-c.closed:
		case <-time.After(time.Second):
		}
	}
	return n, err
}

func (c *boundConn) Close() error {
	c.unbind()
	c.closing.Do(func() { close(c.closed) })
	return c.Conn.Close()
}
