package agent

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// tunnelPatience covers the time that a hub takes to find a node, or an agent that has restarted.
const tunnelPatience = 5 * time.Second

// hubs carries what sandboxes send to the gateway, each to its own hub.
type hubs struct {
	life context.Context
	log  *slog.Logger

	mu      sync.Mutex
	tunnels map[string]*nodeapi.Tunnel // by the prefix of the hub's job ids
	joined  chan struct{}              // closed and replaced whenever one is added
}

func newHubs(life context.Context, log *slog.Logger) *hubs {
	return &hubs{life: life, log: log, tunnels: map[string]*nodeapi.Tunnel{}, joined: make(chan struct{})}
}

// connect lasts as long as the tunnel does.
func (h *hubs) connect(w http.ResponseWriter, r *http.Request) error {
	var req nodeapi.GatewayRequest
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		return err
	}
	conn, err := upgrade(w, r)
	if err != nil {
		return err
	}
	defer conn.Close()
	tunnel, err := nodeapi.NewTunnel(h.life, conn)
	if err != nil {
		return nil // the hub has left, and will dial again
	}
	h.mu.Lock()
	h.tunnels[req.JobPrefix] = tunnel
	close(h.joined)
	h.joined = make(chan struct{})
	h.mu.Unlock()

	<-tunnel.Done()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.tunnels[req.JobPrefix] == tunnel {
		delete(h.tunnels, req.JobPrefix)
	}
	return nil
}

func (h *hubs) connected() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.tunnels) > 0
}

func (h *hubs) await(ctx context.Context, t *tenant) (*nodeapi.Tunnel, error) {
	ctx, cancel := context.WithTimeout(ctx, tunnelPatience)
	defer cancel()
	for {
		h.mu.Lock()
		tunnel, joined := h.tunnels[t.hub], h.joined
		h.mu.Unlock()
		if tunnel != nil {
			return tunnel, nil
		}
		select {
		case <-joined:
		case <-ctx.Done():
			return nil, errors.New("The hub is not connected to this node. Try again in a moment.")
		}
	}
}

func (h *hubs) forward(t *tenant, w http.ResponseWriter, r *http.Request) {
	tunnel, err := h.await(r.Context(), t)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	(&httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host = "http", nodeapi.TunnelHost
			p.Out.Header.Set(sandbox.CallerHeader, t.id)
			p.Out.Header.Del(nodeapi.RefusedHeader)
		},
		Transport: tunnel,
		ErrorLog:  silent,
	}).ServeHTTP(w, r)
}

// refused tells the log and the hub, unless the sandbox has been refused a lot.
func (h *hubs) refused(t *tenant, destination, why string) {
	if !t.refusals.Allow() {
		return
	}
	h.log.Info("a sandbox was refused a connection", "sandbox", t.id, "destination", destination, "why", why)
	go func() {
		ctx, cancel := context.WithTimeout(h.life, 2*tunnelPatience)
		defer cancel()
		if tunnel, err := h.await(ctx, t); err == nil {
			_ = tunnel.ReportRefusal(ctx, t.id, destination) // the log has it
		}
	}()
}
