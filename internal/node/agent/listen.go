package agent

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/sandhub/sandhub/internal/config"
)

// listenForHub accepts connections from the hub, and from nobody else.
func listenForHub(ctx context.Context, cfg config.Node) (net.Listener, error) {
	socket, err := listen(ctx, cfg.Socket, cfg.SocketGroup)
	if err != nil || cfg.Listen == "" {
		return socket, err
	}
	port, err := listenTLS(ctx, cfg)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("node: %w", err), socket.Close())
	}
	return merge(socket, port), nil
}

// listenTLS leaves each handshake to the HTTP server, which gives it a
// goroutine and a deadline, so a silent peer holds up nobody.
func listenTLS(ctx context.Context, cfg config.Node) (net.Listener, error) {
	credentials, err := cfg.TLS.Load()
	if err != nil {
		return nil, err
	}
	port, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w. Stop what uses that address, or set listen to another", err)
	}
	return tls.NewListener(port, credentials.AcceptHub()), nil
}

// A merged listener accepts from two.
type merged struct {
	net.Listener
	second   net.Listener
	arrivals chan arrival
	closed   <-chan struct{}
	stop     context.CancelFunc
}

type arrival struct {
	conn net.Conn
	err  error
}

func merge(first, second net.Listener) *merged {
	open, stop := context.WithCancel(context.Background())
	m := &merged{Listener: first, second: second, arrivals: make(chan arrival), closed: open.Done(), stop: stop}
	go m.forward(first)
	go m.forward(second)
	return m
}

// forward passes on errors too: the server knows which are worth waiting out.
func (m *merged) forward(from net.Listener) {
	for {
		conn, err := from.Accept()
		select {
		case m.arrivals <- arrival{conn, err}:
		case <-m.closed:
			if err == nil {
				_ = conn.Close()
			}
			return
		}
	}
}

func (m *merged) Accept() (net.Conn, error) {
	select {
	case next := <-m.arrivals:
		return next.conn, next.err
	case <-m.closed:
		return nil, net.ErrClosed
	}
}

func (m *merged) Close() error {
	m.stop()
	return errors.Join(m.Listener.Close(), m.second.Close())
}
