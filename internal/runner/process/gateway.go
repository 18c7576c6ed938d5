package process

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// listenForSandboxes takes the address that file remembers, because adopted
// sandboxes have it in their environment.
func listenForSandboxes(file string, log *slog.Logger) (net.Listener, error) {
	if address, err := os.ReadFile(file); err == nil && len(address) > 0 {
		listener, err := net.Listen("tcp", string(address))
		if err == nil {
			return listener, nil
		}
		log.Warn("sandboxes that are already running cannot reach the hub until they restart", "error", err)
	}
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return nil, fmt.Errorf("open the gateway: %w", err)
	}
	if err := os.WriteFile(file, []byte(listener.Addr().String()), 0o600); err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("remember the gateway's address: %w", err)
	}
	return listener, nil
}

func (r *Runner) socketPath() string { return r.dir + ".sock" }

func listenOnSocket(path string) (net.Listener, error) {
	_ = os.Remove(path) // an earlier hub's
	return atSocket(path, func(short string) (net.Listener, error) {
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: short})
		if err != nil {
			return nil, fmt.Errorf("open the gateway: %w. Choose a data folder with a shorter path", err)
		}
		listener.SetUnlinkOnClose(false) // the short name may mean another file by then
		return listener, nil
	})
}

// ServeGateway implements [sandbox.Runner]. It cannot tell who calls.
func (r *Runner) ServeGateway(ctx context.Context, g sandbox.Gateway) {
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			req.Header.Del(sandbox.CallerHeader)
			g.ServeHTTP(w, req)
		}),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	go func() { _ = server.Serve(r.socket) }()
	_ = server.Serve(r.gateway)
}
