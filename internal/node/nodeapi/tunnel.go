package nodeapi

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	// TunnelHost is the host of every URL that is fetched through a Tunnel.
	TunnelHost = "hub"

	// RefusedHeader makes a request the agent's report of a refused destination.
	// The agent removes it from what sandboxes send.
	RefusedHeader = "Sandhub-Refused"
)

// A GatewayRequest opens a tunnel. After the upgrade the roles are swapped: the
// hub serves HTTP/2, and the agent is its client.
type GatewayRequest struct {
	JobPrefix string `json:"jobPrefix"` // of the sandboxes that are this hub's
}

func tunnelProtocol() (*http.Protocols, *http.HTTP2Config) {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &protocols, &http.HTTP2Config{
		SendPingTimeout: 10 * time.Second, PingTimeout: 10 * time.Second,
		// Sandboxes share the connection, so one that stalls must hold little of it.
		MaxConcurrentStreams: 1 << 14, MaxReceiveBufferPerStream: 64 << 10, MaxReceiveBufferPerConnection: 4<<20 - 1,
		MaxReadFrameSize: 16 << 10,
	}
}

// redialInterval is well within the time for which an agent holds a sandbox's request.
const redialInterval = 500 * time.Millisecond

// AwaitRedial pauses between two tries to reach an agent.
func AwaitRedial(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(redialInterval):
	}
}

// KeepTunnel serves g to the sandboxes of one hub on the node, until ctx ends.
func (c Client) KeepTunnel(ctx context.Context, jobPrefix string, g sandbox.Gateway, log *slog.Logger) {
	for warned := false; ctx.Err() == nil; AwaitRedial(ctx) {
		err := c.serveGateway(ctx, jobPrefix, g)
		if err != nil && !warned && ctx.Err() == nil {
			log.Warn("a node's sandboxes cannot reach the hub", "node", c.NodeID, "error", err)
		}
		warned = err != nil
	}
}

// serveGateway returns when the tunnel breaks.
func (c Client) serveGateway(ctx context.Context, jobPrefix string, g sandbox.Gateway) error {
	conn, err := upgrade(ctx, c, "/v1/gateway", GatewayRequest{JobPrefix: jobPrefix})
	if err != nil {
		return err
	}
	end := watchEnd(ctx, conn)
	defer end.Close()
	server := http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if destination := r.Header.Get(RefusedHeader); destination != "" {
			g.Refused(r.Header.Get(sandbox.CallerHeader), destination)
			return
		}
		g.ServeHTTP(w, r)
	})}
	server.Protocols, server.HTTP2 = tunnelProtocol()
	_ = server.Serve(&soleListener{end: end}) // which can only say that the connection has ended
	return nil
}

// A Tunnel is the agent's way to one hub.
type Tunnel struct {
	*http.ClientConn
	end *watchedConn
}

// NewTunnel takes over a connection that a hub has upgraded, until ctx ends.
func NewTunnel(ctx context.Context, conn net.Conn) (*Tunnel, error) {
	end := watchEnd(ctx, conn)
	transport := http.Transport{
		DialContext:        func(context.Context, string, string) (net.Conn, error) { return end, nil },
		DisableCompression: true,
	}
	transport.Protocols, transport.HTTP2 = tunnelProtocol()
	client, err := transport.NewClientConn(ctx, "http", TunnelHost+":80")
	if err != nil {
		_ = end.Close()
		return nil, err
	}
	return &Tunnel{client, end}, nil
}

// Done is closed when the tunnel has broken.
func (t *Tunnel) Done() <-chan struct{} { return t.end.closed }

// ReportRefusal ends in the hub's [sandbox.Gateway.Refused].
func (t *Tunnel) ReportRefusal(ctx context.Context, id, destination string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+TunnelHost+"/", nil)
	if err != nil {
		return err
	}
	req.Header.Set(sandbox.CallerHeader, id)
	req.Header.Set(RefusedHeader, destination)
	resp, err := t.RoundTrip(req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// A watchedConn tells when it is closed. It also hides from net/http that it may be TLS.
type watchedConn struct {
	net.Conn
	closed <-chan struct{}
	close  context.CancelFunc
}

func watchEnd(ctx context.Context, conn net.Conn) *watchedConn {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &watchedConn{conn, ctx.Done(), cancel}
}

func (c *watchedConn) Close() error {
	c.close()
	return nil
}

// A soleListener yields one connection, and lasts as long as that.
type soleListener struct {
	end      *watchedConn
	accepted bool
}

func (l *soleListener) Accept() (net.Conn, error) {
	if !l.accepted {
		l.accepted = true
		return l.end, nil
	}
	<-l.end.closed
	return nil, net.ErrClosed
}

func (l *soleListener) Close() error   { return l.end.Close() }
func (l *soleListener) Addr() net.Addr { return l.end.LocalAddr() }
