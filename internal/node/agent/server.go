package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/node/firewall"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

type server struct {
	docker     *client.Client
	log        *slog.Logger
	nodeID     string
	subnet     netip.Prefix
	images     *images
	containers *containers
	guard      *guard
	hubs       *hubs
	surveys    *surveys

	creatingNetwork sync.Mutex
	leaving         atomic.Bool // the machine is going down
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/images", answer(s.prepareImage))
	mux.Handle("POST /v1/allocs/{alloc}/stats", answerForAlloc(s.containers.stats))
	mux.Handle("POST /v1/allocs/{alloc}/output", answerForAlloc(s.containers.output))
	mux.Handle("POST /v1/allocs/{alloc}/last-output", answerForAlloc(s.containers.lastOutput))
	mux.Handle("POST /v1/allocs/{alloc}/remove", answerForAlloc(func(ctx context.Context, alloc string) (struct{}, error) {
		return struct{}{}, s.containers.remove(ctx, alloc)
	}))
	mux.Handle("POST /v1/allocs/{alloc}/dial/{port}", handler(s.dial))
	mux.Handle("POST /v1/allocs/{alloc}/exec", handler(s.exec))
	mux.Handle("POST /v1/environments/{digest}/has", answer(hasEnvironment))
	mux.Handle("POST /v1/environments/{digest}/add", answer(addEnvironment))
	mux.Handle("POST /v1/gateway", handler(s.hubs.connect))
	mux.Handle("POST /v1/health", answer(s.health))
	mux.Handle("POST /v1/survey", answer(s.survey))

	return handler(func(w http.ResponseWriter, r *http.Request) error {
		// Nodes may all publish the same path, which leads to the hub's own.
		if meant := r.Header.Get(nodeapi.NodeHeader); meant != s.nodeID {
			return fmt.Errorf("the hub reaches only the node on its own machine, %s, and not %s", s.nodeID, meant)
		}
		mux.ServeHTTP(w, r)
		return nil
	})
}

func (s *server) prepareImage(r *http.Request) (nodeapi.Image, error) {
	var req nodeapi.ImageRequest
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		return nodeapi.Image{}, err
	}
	// The hub places a sandbox only on nodes that answer this.
	if err := s.checkFit(); err != nil {
		return nodeapi.Image{}, err
	} else if err := s.ensureNetworks(r.Context()); err != nil {
		return nodeapi.Image{}, err
	}
	image, err := s.images.prepare(r.Context(), req)
	image.Gateway = firewall.Gateway(s.subnet)
	return image, err
}

func (s *server) checkFit() error {
	if s.leaving.Load() {
		return errors.New("the node is shutting down")
	}
	return firewall.Check()
}

// A handler returns an error only if it has not answered.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := h(w, r)
	if err == nil {
		return
	}
	refusal, status := nodeapi.Refusal{Message: err.Error()}, http.StatusServiceUnavailable
	if failure, ok := errors.AsType[*sandbox.Failure](err); ok {
		refusal.Cause, status = failure.Cause, http.StatusUnprocessableEntity
	} else if errors.Is(err, sandbox.ErrNotRunning) {
		refusal.NotRunning, status = true, http.StatusNotFound
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(refusal)
}

func answer[T any](method func(*http.Request) (T, error)) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		out, err := method(r)
		if err == nil {
			_ = json.NewEncoder(w).Encode(out)
		}
		return err
	}
}

func answerForAlloc[T any](method func(context.Context, string) (T, error)) handler {
	return answer(func(r *http.Request) (T, error) { return method(r.Context(), r.PathValue("alloc")) })
}

// upgrade takes over the connection. The hub sends nothing until it has the
// answer, so no byte is left behind in the server's buffer.
func upgrade(w http.ResponseWriter, r *http.Request) (net.Conn, error) {
	if _, err := io.Copy(io.Discard, r.Body); err != nil {
		return nil, err
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	// If the hub has left, the caller's first read says so.
	_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+nodeapi.Protocol+"\r\n\r\n")
	return conn, nil
}
