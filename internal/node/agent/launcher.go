package agent

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A launcher is the part of the agent that does, for the Docker runner, what Nomad does for the other.
type launcher struct {
	*server
	life context.Context
	cfg  *config.Docker
	spot bool

	ledger *ledger
	engine atomic.Pointer[engine]
}

func newLauncher(life context.Context, s *server, cfg *config.Docker, spot bool) *launcher {
	l := &launcher{server: s, life: life, cfg: cfg, spot: spot, ledger: newLedger()}
	s.containers.launcher = l
	return l
}

// joinDocker returns early if ctx ends.
func (s *server) joinDocker(ctx context.Context) {
	s.nodeID = nodeapi.DockerNodeID
	persist(ctx, s.log, "asking Docker what it offers", func(ctx context.Context) error {
		_, err := s.launcher.lookAtEngine(ctx)
		return err
	})
}

// finishLaunches gives those under way a little time, since Docker may drop a start whose caller leaves.
func (l *launcher) finishLaunches() {
	deadline := time.After(10 * time.Second)
	for _, e := range l.ledger.unended() {
		select {
		case <-e.launched:
		case <-deadline:
			return
		}
	}
}

func (l *launcher) addRoutes(handle func(string, handler)) {
	handle("sandboxes/launch", answerTo(l.launch))
	handle("sandboxes/room", answerTo(l.room))
	handle("sandboxes/list", answerTo(l.list))
	handle("sandboxes/node", answerTo(l.describe))
	handle("sandboxes/watch", l.watch)
}

func (l *launcher) room(ctx context.Context, req nodeapi.HubRequest) (room sandbox.Room, err error) {
	e, err := l.engineFor(ctx, req.Demand)
	if err != nil {
		return room, err
	}
	room.Total, room.LimitBy = l.ledger.left(e.total, func(job string) bool {
		_, ours := idWithin(req.JobPrefix, job)
		return !ours
	}).fit(req.Demand)
	room.Free, _ = l.ledger.left(e.total, anyJob).fit(req.Demand)
	return room, nil
}

func (l *launcher) list(_ context.Context, req nodeapi.HubRequest) (ids []string, _ error) {
	statuses, _ := l.ledger.statuses(req.JobPrefix)
	for _, status := range statuses {
		ids = append(ids, status.ID)
	}
	return ids, nil
}

func (l *launcher) describe(ctx context.Context, req nodeapi.HubRequest) (sandbox.Node, error) {
	e, err := l.lookAtEngine(ctx)
	if err != nil {
		return sandbox.Node{}, err
	}
	left := l.ledger.left(e.total, anyJob)
	node := sandbox.Node{
		Name: e.name, State: sandbox.NodeReady, Spot: l.spot, Runtimes: slices.Sorted(maps.Keys(e.runtimes)),
		MilliCPU: e.total.milliCPU, MilliCPUReserved: e.total.milliCPU - left.milliCPU,
		MemoryBytes: e.total.memoryBytes, MemoryReserved: e.total.memoryBytes - left.memoryBytes,
	}
	for job := range l.ledger.unended() {
		if _, ours := idWithin(req.JobPrefix, job); ours {
			node.Sandboxes++
		}
	}
	node.NodeHealth, err = l.healthOf(ctx, e.dataRoot, req.Images)
	return node, err
}

// watch lasts until the hub leaves, which the next heartbeat finds out.
func (l *launcher) watch(w http.ResponseWriter, r *http.Request) error {
	var req nodeapi.HubRequest
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		return err
	}
	hub, err := upgrade(w, r)
	if err != nil {
		return err
	}
	defer hub.Close()
	defer context.AfterFunc(l.life, func() { _ = hub.Close() })()
	for stream, sent := gob.NewEncoder(hub), map[string]sandbox.Phase{}; ; {
		statuses, changed := l.ledger.statuses(req.JobPrefix)
		var update nodeapi.Update
		now := make(map[string]sandbox.Phase, len(statuses))
		for _, status := range statuses {
			if now[status.ID] = status.Phase; sent[status.ID] != status.Phase {
				status.Node = l.engine.Load().name
				update.Statuses = append(update.Statuses, status)
			}
		}
		if sent = now; stream.Encode(update) != nil {
			return nil
		}
		select {
		case <-changed:
		case <-l.life.Done():
		case <-time.After(nodeapi.Heartbeat):
		}
	}
}

// remove waits for a launch, which would else create the container afterwards.
func (l *launcher) remove(ctx context.Context, job string) error {
	if e := l.ledger.find(job); e != nil {
		e.abandon()
		select {
		case <-e.launched:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := l.containers.remove(ctx, job); err != nil {
		return err
	}
	l.ledger.drop(job)
	return nil
}
