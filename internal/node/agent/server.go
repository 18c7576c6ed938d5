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
	launcher   *launcher // nil under Nomad

	inCharge        chan struct{} // closed once it knows its sandboxes and its nodeID
	creatingNetwork sync.Mutex
	leaving         atomic.Bool // the machine is going down
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	handle := func(path string, h handler) { mux.Handle("POST /v1/"+path, s.explaining(h)) }
	handle("images", answerTo(s.prepareImage))
	handle("allocs/{alloc}/stats", answerForAlloc(s.containers.stats))
	handle("allocs/{alloc}/output", answerForAlloc(s.containers.output))
	handle("allocs/{alloc}/last-output", answerForAlloc(s.containers.lastOutput))
	handle("allocs/{alloc}/remove", answerForAlloc(func(ctx context.Context, alloc string) (struct{}, error) {
		if s.launcher != nil {
			return struct{}{}, s.launcher.remove(ctx, alloc)
		}
		return struct{}{}, s.containers.remove(ctx, alloc)
	}))
	handle("allocs/{alloc}/dial/{port}", s.dial)
	handle("allocs/{alloc}/exec", s.exec)
	handle("environments/{digest}/has", answer(hasEnvironment))
	handle("environments/{digest}/add", answer(addEnvironment))
	handle("gateway", s.hubs.connect)
	handle("health", answerTo(s.health))
	handle("survey", answerTo(s.survey))
	if s.launcher != nil {
		s.launcher.addRoutes(handle)
	}

	return s.explaining(func(w http.ResponseWriter, r *http.Request) error {
		if err := s.awaitCharge(r.Context()); err != nil {
			return err
		}
		switch meant := r.Header.Get(nodeapi.NodeHeader); {
		case meant == s.nodeID:
			mux.ServeHTTP(w, r)
			return nil
		case meant == nodeapi.DockerNodeID || s.launcher != nil:
			return errors.New("the hub and the node agent have different runners: give both the same config file, and restart them")
		default: // nodes may all publish the same path, which leads to the hub's own
			return fmt.Errorf("the hub reaches only the node on its own machine, %s, and not %s", s.nodeID, meant)
		}
	})
}

func (s *server) explaining(h handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error { return explainDocker(s.docker, h(w, r)) }
}

func (s *server) prepareImage(ctx context.Context, req nodeapi.ImageRequest) (nodeapi.Image, error) {
	// The hub places a sandbox only on nodes that answer this.
	if err := s.checkFit(); err != nil {
		return nodeapi.Image{}, err
	} else if err := s.ensureNetworks(ctx); err != nil {
		return nodeapi.Image{}, err
	}
	image, err := s.images.prepare(ctx, req)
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
	_, refusal.NoDocker = errors.AsType[nodeapi.NoDockerError](err)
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

func answerTo[In, Out any](method func(context.Context, In) (Out, error)) handler {
	return answer(func(r *http.Request) (out Out, err error) {
		var in In
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			return out, err
		}
		return method(r.Context(), in)
	})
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
