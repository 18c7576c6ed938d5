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
	_ = server.Serve(r.gateway)
}
