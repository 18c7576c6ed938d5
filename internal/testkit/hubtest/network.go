package hubtest

import (
	"cmp"
	"context"
	"net"
	"sync"
	"sync/atomic"
)

// A network gives each hub of a test the same address.
type network interface {
	listen() (net.Listener, error)
	dial(context.Context) (net.Conn, error)
}

type loopback struct{ address string }

func (l *loopback) listen() (net.Listener, error) {
	listener, err := net.Listen("tcp", cmp.Or(l.address, "127.0.0.1:0"))
	if err == nil && l.address == "" {
		l.address = listener.Addr().String()
	}
	return listener, err
}

func (l *loopback) dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", l.address)
}

type pipes struct{ current atomic.Pointer[pipeListener] }

func (p *pipes) listen() (net.Listener, error) {
	l := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	l.life, l.die = context.WithCancel(context.Background())
	p.current.Store(l)
	return l, nil
}

func (p *pipes) dial(context.Context) (net.Conn, error) {
	l := p.current.Load()
	client, server := net.Pipe()
	conn := remote{server, l.life, context.AfterFunc(l.life, func() { _ = server.Close() })}
	select {
	case l.conns <- conn:
		return client, nil
	case <-l.closed:
		_ = conn.Close()
		return nil, net.ErrClosed
	}
}

// cut lets the hub begin no further answer, and hangs up on its clients.
func (p *pipes) cut() { p.current.Load().die() }

type pipeListener struct {
	conns   chan net.Conn
	closed  chan struct{}
	closing sync.Once
	life    context.Context // of its connections
	die     context.CancelFunc
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 8000} }

// remote gives a pipe an address, as the hub expects of a client.
type remote struct {
	net.Conn
	life   context.Context
	forget func() bool
}

func (r remote) Write(p []byte) (int, error) {
	if r.life.Err() != nil {
		return 0, net.ErrClosed
	}
	return r.Conn.Write(p)
}

func (r remote) Close() error {
	r.forget()
	return r.Conn.Close()
}

func (remote) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 50000} }
