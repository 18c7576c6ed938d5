// Package fleet takes every sandbox through its life: the line, the start, the
// end and its reason. It alone tells the runner to start and stop things.
package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/budget"
	"github.com/sandhub/sandhub/hubserver/internal/catalog"
	"github.com/sandhub/sandhub/hubserver/internal/cloud"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// Options are what a Fleet is built from.
type Options struct {
	Runner  sandbox.Runner
	Store   *store.Store
	Log     *slog.Logger
	Config  *config.Config
	Catalog *catalog.Catalog
	Metrics prometheus.Registerer
	Broker  cloud.Store // nil unless sandboxes get credentials

	WallClock func() time.Time
}

// A Fleet is all of a hub's sandboxes.
type Fleet struct {
	Options
	opened   time.Time // for its monotonic reading
	openedAt time.Time // by the wall clock
	ctx      context.Context
	cancel   context.CancelFunc
	working  sync.WaitGroup
	metrics  metrics

	bandwidth   budget.Bandwidth
	dismantling atomic.Bool

	// mu guards what follows and each sandbox's place in line. Nothing waits for
	// the database or the runner while holding it.
	mu          sync.RWMutex
	live        map[string]*Sandbox // by id, until ended
	latest      map[string]*Sandbox // by owner, until released
	orphans     map[string]bool     // being stopped
	line        []*Sandbox          // not yet running, in the order that they came
	turns       map[party]uint64    // of those that wait; the lowest is next
	lastTurn    uint64
	taken       map[string]int   // seats, by workshop
	pool        []*Sandbox       // until claimed or ended, oldest first
	images      map[string]image // what each image's name means now
	poolChange  chan struct{}
	poolGaveWay time.Time
	poolRetries map[poolKey]poolRetry
	lastUses    map[string][]store.Use // of kernels, newest first, by profile
	workspaces  map[string]store.Workspace
}

// Open takes up the sandboxes that the store records. It does not wait for the
// runner: what was running is served at once, and checked in the background.
func Open(opts Options) (*Fleet, error) {
	records, err := opts.Store.CurrentSandboxes()
	if err != nil {
		return nil, err
	}
	workspaces, err := opts.Store.Workspaces()
	if err != nil {
		return nil, err
	}
	f := &Fleet{
		bandwidth:   budget.NewBandwidth(runtime.GOMAXPROCS(0)),
		workspaces:  map[string]store.Workspace{},
		Options:     opts,
		opened:      time.Now(),
		openedAt:    opts.WallClock().UTC(),
		turns:       map[party]uint64{},
		live:        map[string]*Sandbox{},
		latest:      map[string]*Sandbox{},
		orphans:     map[string]bool{},
		taken:       map[string]int{},
		images:      map[string]image{},
		poolRetries: map[poolKey]poolRetry{},
		lastUses:    map[string][]store.Use{},
		poolChange:  make(chan struct{}, 1),
		metrics:     newMetrics(opts.Metrics),
	}
	f.ctx, f.cancel = context.WithCancel(context.Background())

	f.mu.Lock()
	defer f.mu.Unlock()
	for _, w := range workspaces {
		f.workspaces[w.Name] = w
	}
	var adopted []*Sandbox
	for _, record := range records {
		s := f.newSandbox(notLaterThan(f.openedAt, record), profile.Load(record.Profile, record.ProfileSpec))
		f.register(s)
		if s.Pooled() && record.Use.Kind == store.KernelKind && s.Status().Live() {
			f.noteUse(s.Profile, record.Use)
		}
		if record.State == api.StateRunning {
			adopted = append(adopted, s)
		}
	}
	f.admit()
	f.working.Go(func() { f.Runner.Watch(f.ctx, f.observe) })
	f.working.Go(f.keepSavingActivity)
	f.working.Go(f.keepPool)
	f.working.Go(f.followImages)
	f.working.Go(func() { f.findLost(adopted) })
	return f, nil
}

// Close stops the fleet's work, and leaves its sandboxes running.
func (f *Fleet) Close() {
	f.mu.Lock()
	f.cancel()
	f.mu.Unlock()
	f.working.Wait()
}

// Follow takes in a change of the catalog.
func (f *Fleet) Follow() {
	for _, s := range f.All() {
		s.lengthenLife()
	}
	f.recheckLine()
}

// Start puts a new sandbox in line for owner, in place of any that they have.
// Calls of Start and Release for one owner must not overlap.
func (f *Fleet) Start(owner, workshop string, p *profile.Profile) (*Sandbox, error) {
	return f.start(store.Sandbox{Owner: owner, Workshop: workshop}, p)
}

// StartFor puts a new sandbox in line that is not a seat's. The owner must be
// new, and is forgotten when the sandbox has ended.
func (f *Fleet) StartFor(owner string, use store.Use, p *profile.Profile) (*Sandbox, error) {
	return f.start(store.Sandbox{Owner: owner, Use: use}, p)
}

func (f *Fleet) start(record store.Sandbox, p *profile.Profile) (*Sandbox, error) {
	if err := f.Store.CheckRoom(); err != nil {
		return nil, err
	}
	record.ID, record.State, record.CreatedAt = randomName(), api.StateQueued, f.now()
	record.Profile, record.ProfileSpec, record.Version, record.CostPerHour = p.Name, p.Spec, p.Version, p.CostPerHour(f.Config.CostRates)
	s := f.newSandbox(record, p)
	previous := f.Of(s.Owner)
	if previous != nil && f.since(previous.Status().CreatedAt) < restlessWithin {
		s.restartsInARow = previous.restartsInARow + 1
	}
	if previous != nil && previous.Status().Live() {
		s.entitled.Store(previous.entitled.Load())
		s.heldBack.Store(previous.HeldBack())
	}
	s.saved = savedState{}
	if err := s.save(); err != nil {
		s.cancel()
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.register(s)
	f.admit()
	return s, nil
}

// NewOwner makes a name for the owner of a kind of sandbox.
func NewOwner(kind store.Kind) string { return cmp.Or(string(kind), "guest") + "-" + randomName() }

func randomName() string {
	random := make([]byte, 6)
	_, _ = rand.Read(random)
	return hex.EncodeToString(random)
}

// register makes s its owner's sandbox, and sets it going.
func (f *Fleet) register(s *Sandbox) {
	previous := f.latest[s.Owner]
	f.latest[s.Owner] = s
	if previous != nil && f.live[previous.ID] != nil {
		// One that never had its turn is on no node, and is not worth losing a place for.
		if s.predecessorGone = previous.predecessorGone; isClosed(previous.admitted) {
			s.predecessorGone = previous.gone
		}
	}
	switch state := s.Status().State; {
	case state == api.StateEnded:
		s.cancel()
		if s.seated = s.HoldsPlace(); s.seated {
			f.taken[s.Workshop()]++
			f.holdOrFreeSeat(s)
		}
		return
	case state == api.StateQueued:
		f.enqueue(s, previous)
	case state == api.StateStarting && previous != nil && previous.seated: // the last hub cannot have started it
		s.entitled.Store(true)
		s.update(func(next *Status) { next.State = api.StateQueued })
		f.enqueue(s, previous)
	case state == api.StateStarting:
		f.line = append(f.line, s)
		f.letStart(s)
	case state == api.StateStopping:
		s.cancel()
		f.letStart(s)
	default:
		f.letStart(s)
	}
	if previous != nil {
		previous.beginStop(Restarted.because("It was restarted."))
	}
	f.live[s.ID] = s
	if s.Pooled() {
		f.pool = append(f.pool, s)
	}
	if f.ctx.Err() == nil {
		f.working.Go(s.runLifecycle)
	}
}

// Release stops owner's sandbox, and forgets that it was theirs.
func (f *Fleet) Release(owner string, cause Cause, detail string) {
	f.mu.Lock()
	s := f.latest[owner]
	delete(f.latest, owner)
	if s != nil && f.live[s.ID] == nil && s.seated { // it was holding its place
		f.freeSeat(s)
		f.admit()
	}
	f.mu.Unlock()
	if s != nil {
		s.Stop(cause, detail)
	}
}

// Of returns owner's latest sandbox, which may have ended, or nil.
func (f *Fleet) Of(owner string) *Sandbox {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.latest[owner]
}

// Live returns the sandbox with an id, or nil if it has ended or never was.
func (f *Fleet) Live(id string) *Sandbox {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.live[id]
}

// All returns each owner's latest sandbox, and those of released owners that
// are still stopping, oldest first.
func (f *Fleet) All() []*Sandbox {
	f.mu.RLock()
	all := slices.Collect(maps.Values(f.latest))
	for _, s := range f.live {
		if f.latest[s.Owner] == nil {
			all = append(all, s)
		}
	}
	f.mu.RUnlock()
	slices.SortFunc(all, func(a, b *Sandbox) int {
		return cmp.Or(a.Status().CreatedAt.Compare(b.Status().CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	return all
}

// Dismantle stops every sandbox, and waits for at most limit until they have ended.
func (f *Fleet) Dismantle(limit time.Duration) {
	f.dismantling.Store(true)
	deadline := time.After(limit)
	for {
		f.mu.RLock()
		left := slices.Collect(maps.Values(f.live))
		f.mu.RUnlock()
		if len(left) == 0 {
			return
		}
		for _, s := range left {
			s.beginStop(Stopped.because("The hub was stopped."))
		}
		select {
		case <-left[0].gone:
		case <-deadline:
			return
		}
	}
}
