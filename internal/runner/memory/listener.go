package memory

import (
	"context"
	"net"
	"net/http"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// A listener hands in-memory connections to an app for as long as it lives.
type listener struct {
	life  context.Context
	conns chan net.Conn
}

func serve(life context.Context, handler http.Handler) *listener {
	l := &listener{life: life, conns: make(chan net.Conn)}
	server := &http.Server{Handler: handler, BaseContext: func(net.Listener) context.Context { return life }}
	go func() { _ = server.Serve(l) }()
	return l
}

func (l *listener) dial(ctx context.Context) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		// Unlike http.Server.Close, this also cuts websockets.
		context.AfterFunc(l.life, func() { _ = server.Close() })
		return client, nil
	case <-l.life.Done():
		return nil, sandbox.ErrNotRunning
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.life.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error   { return nil }
func (l *listener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe", Name: nodeName} }
