package compute

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

// A slot has at most one kernel: a notebook's own, or the one of a shared profile.
type slot struct {
	service  *Service
	notebook *Notebook // nil if it is shared

	mu      sync.Mutex
	session *session // the latest, which may have ended
	attempt *attempt
}

// An attempt is a start that has no sandbox yet.
type attempt struct {
	cancel  context.CancelFunc
	done    chan struct{}
	session *session
	err     error
}

func (s *Service) sharedSlot(profileName string) *slot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shared[profileName] == nil {
		s.shared[profileName] = &slot{service: s}
	}
	return s.shared[profileName]
}

// slot is the notebook's own while that has a kernel, whatever its profile has become.
func (n *Notebook) slot() *slot {
	if p, err := n.service.Catalog.Profile(n.record.Load().Profile); err == nil && p.Shared && !n.own.occupied() {
		return n.service.sharedSlot(p.Name)
	}
	return n.own
}

func (sl *slot) latest() *session {
	sl.mu.Lock()
	defer sl.mu.Unlock()
	return sl.session
}

func (sl *slot) live() *session {
	if k := sl.latest(); k != nil && k.box.Status().Live() {
		return k
	}
	return nil
}

func (sl *slot) occupied() bool {
	sl.mu.Lock()
	defer sl.mu.Unlock()
	return sl.attempt != nil || (sl.session != nil && sl.session.box.Status().Live())
}

func (sl *slot) adopt(box *fleet.Sandbox) {
	sl.mu.Lock()
	defer sl.mu.Unlock()
	sl.session = sl.newSession(box, box.Status().State == api.StateRunning)
}

// kernel returns the notebook's kernel, and starts one if it has none. A start
// goes on if its caller leaves.
func (n *Notebook) kernel(ctx context.Context) (*session, error) {
	sl := n.slot()
	sl.mu.Lock()
	if k := sl.session; k != nil && k.box.Status().Live() {
		sl.mu.Unlock()
		return k, nil
	}
	a := sl.attempt
	if a == nil && ctx.Err() != nil {
		sl.mu.Unlock()
		return nil, ctx.Err() // or what a client had queued would undo the stop that sent it away
	} else if a == nil {
		life := sl.service.ctx
		if sl.notebook != nil {
			life = n.life
		}
		starting, cancel := context.WithCancel(life)
		a = &attempt{cancel: cancel, done: make(chan struct{})}
		sl.attempt = a
		sl.service.spawn(func() { sl.start(starting, a, *n.record.Load()) })
	}
	sl.mu.Unlock()
	select {
	case <-a.done:
		return a.session, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

var errInterrupted = apierr.New(http.StatusConflict, "The kernel was stopped or changed before it had started. Try again.")

func (sl *slot) start(ctx context.Context, a *attempt, record store.Notebook) {
	defer close(a.done)
	defer a.cancel()
	use, p, err := sl.prepare(ctx, record)
	sl.mu.Lock()
	defer sl.mu.Unlock()
	if sl.attempt == a {
		sl.attempt = nil
	}
	if ctx.Err() != nil {
		err = errInterrupted
	}
	var box *fleet.Sandbox
	if err == nil {
		box, err = sl.service.Fleet.ProvideKernel(use, p)
	}
	if a.err = err; err == nil {
		sl.session = sl.newSession(box, false)
		a.session = sl.session
	}
}

func (sl *slot) prepare(ctx context.Context, record store.Notebook) (use store.Use, p *profile.Profile, err error) {
	s := sl.service
	if p, err = s.startable(record.Profile, record.Entitlement, record.Packages); err != nil {
		return use, nil, err
	} else if p.Shared != (sl.notebook == nil) {
		return use, nil, errInterrupted
	}
	use = store.Use{Shared: true}
	if !p.Shared {
		use = store.Use{User: record.Owner, Notebook: record.ID, Packages: record.Packages, Workspace: record.Workspace}
	}
	if use.Environment, err = s.installer.Ensure(ctx, use, p); err != nil {
		if _, refused := errors.AsType[*api.Error](err); !refused {
			err = invalid("%v", err)
		}
		return use, nil, err
	}
	if last := sl.latest(); last != nil {
		_, err = last.box.AwaitEnd(ctx) // by then its workspace is saved, and its room free
	}
	return use, p, err
}

func (sl *slot) stop(cause fleet.Cause, detail string) {
	sl.mu.Lock()
	if sl.attempt != nil {
		sl.attempt.cancel()
		sl.attempt = nil
	}
	k := sl.session
	sl.mu.Unlock()
	if k != nil {
		k.box.Stop(cause, detail)
	}
}

// Start returns once the notebook's kernel answers.
func (n *Notebook) Start(ctx context.Context) error {
	k, err := n.usableKernel(ctx)
	if err == nil {
		_, err = k.awaitLink(ctx)
	}
	return err
}

// usableKernel checks the entitlement for a shared kernel, which somebody else may have started.
func (n *Notebook) usableKernel(ctx context.Context) (*session, error) {
	k, err := n.kernel(ctx)
	if record := n.record.Load(); err == nil && k.slot.notebook == nil {
		_, err = n.service.choose(record.Profile, record.Entitlement)
	}
	if errors.Is(err, context.Canceled) {
		err = errInterrupted
	}
	return k, err
}

// Restart replaces the kernel by one with the profile as it is now. A shared
// one is restarted for everybody. If the next would be refused, the kernel stays.
func (n *Notebook) Restart(ctx context.Context, by Caller) error {
	record := n.record.Load()
	if _, err := n.service.startable(record.Profile, record.Entitlement, record.Packages); err != nil {
		return err
	} else if err := n.service.Store.CheckRoom(); err != nil {
		return err
	}
	n.slot().stop(fleet.Restarted, "It was restarted by "+by.Name+".")
	n.service.Audit.Record(by.Actor, "restart kernel", n.ID, "")
	return n.Start(ctx)
}

// Stop sends the notebook's clients away, and stops its kernel unless that is shared.
func (n *Notebook) Stop(by Caller) {
	if n.own.occupied() {
		n.service.Audit.Record(by.Actor, "stop kernel", n.ID, "")
	}
	for _, c := range n.attached() {
		if c.lasting {
			c.cancel() // first, or its next message would start another
		}
	}
	n.own.stop(fleet.Stopped, "It was stopped by "+by.Name+".")
}

// Interrupt interrupts the running cell, if it is this notebook's.
func (n *Notebook) Interrupt() error {
	if k := n.slot().live(); k != nil && k.runsCellOf(n.ID) {
		return k.interrupt()
	}
	return nil
}

// RestartSandbox restarts a kernel, whoever has it. It returns the next one's sandbox.
func (s *Service) RestartSandbox(ctx context.Context, by Caller, box *fleet.Sandbox) (*fleet.Sandbox, error) {
	for _, n := range s.all() {
		if k := n.slot().live(); k != nil && k.box == box {
			if err := n.Restart(ctx, by); err != nil {
				return nil, err
			}
			if next := n.slot().latest(); next != nil {
				return next.box, nil
			}
			return nil, errInterrupted // the notebook has just moved to another profile
		}
	}
	return nil, apierr.New(http.StatusConflict, "No notebook has that sandbox as its kernel.")
}
