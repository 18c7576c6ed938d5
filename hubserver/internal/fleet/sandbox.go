package fleet

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/budget"
	"github.com/sandhub/sandhub/hubserver/internal/cloud"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A Sandbox is the hub's handle on one sandbox. Its exported fields never change.
type Sandbox struct {
	ID      string
	Owner   string
	Prefix  string           // /user/<owner>/, under the hub's base path
	Profile *profile.Profile // as it started

	fleet    *Fleet
	share    budget.Share
	frames   *rate.Limiter // of its inner agent: the share lets small ones pass
	ctx      context.Context
	cancel   context.CancelFunc
	admitted chan struct{} // closed when its turn has come
	gone     chan struct{} // closed when it has ended, and that is recorded

	predecessorGone <-chan struct{} // closed once no earlier sandbox of its owner's is on a node; or nil

	restartsInARow int // that led to it

	updating sync.Mutex
	status   atomic.Pointer[Status]

	activity activity
	renewal  renewal
	inner    innerStarts
	entitled atomic.Bool // it has a seat, or is to inherit one
	heldBack atomic.Bool // see HeldBack
	slow     atomic.Bool // it waits for its app, or for the outside, and holds nobody up

	saving sync.Mutex
	saved  savedState

	// These belong to fleet.mu.
	seated bool
	place  Place
	moved  chan struct{} // nil while nobody follows the place
}

// Status is a sandbox at one moment. Its times are the fleet's; Record has the wall clock's.
type Status struct {
	store.Sandbox
	Phase   sandbox.Phase // as the runner last told it; empty before that
	Node    string
	Lacking string // what the cluster has run out of, while that holds it up
	Outage  string // why the runner cannot be reached, while that holds it up

	// Refused holds the latest destinations that its egress did not allow.
	Refused []string

	Credential      *cloud.Credential // for the warehouse, less its files
	CredentialError string            // if the last renewal failed

	// Changed is closed when this is no longer the latest Status.
	Changed chan struct{}
}

// Live reports whether the sandbox is running or on its way there.
func (s *Status) Live() bool { return s.State != api.StateStopping && s.State != api.StateEnded }

// Running reports whether the sandbox can be used.
func (s *Status) Running() bool { return s.State == api.StateRunning }

func (f *Fleet) newSandbox(record store.Sandbox, p *profile.Profile) *Sandbox {
	s := &Sandbox{
		ID: record.ID, Owner: record.Owner, Profile: p,
		Prefix: f.Config.URL.Path + "/user/" + record.Owner + "/",
		fleet:  f, share: f.bandwidth.Share(), saved: savedAs(record), admitted: make(chan struct{}), gone: make(chan struct{}),
		frames: rate.NewLimiter(inner.MaxFrameRate, inner.MaxFrameRate),
	}
	s.ctx, s.cancel = context.WithCancel(f.ctx)
	s.activity.open(record.ActiveAt)
	s.status.Store(&Status{Sandbox: record, Changed: make(chan struct{})})
	return s
}

// Status returns the latest status, which the caller must not change.
func (s *Sandbox) Status() *Status { return s.status.Load() }

// Workshop returns the name of the workshop whose seat the sandbox takes.
func (s *Sandbox) Workshop() string { return s.Status().Workshop }

// Pooled reports whether the sandbox is, or ended as, a member of the warm pool.
func (s *Sandbox) Pooled() bool { return s.Status().Pooled() }

// Use returns what the sandbox is for.
func (s *Sandbox) Use() store.Use { return s.Status().Use }

// AwaitRunning returns once the sandbox is running and recorded as that, or with
// an error that says why it never will be.
func (s *Sandbox) AwaitRunning(ctx context.Context) error {
	status, err := s.await(ctx, func(status *Status) bool { return status.State == api.StateRunning || !status.Live() })
	if err != nil {
		return err
	} else if !status.Live() {
		return errors.New(strings.TrimSpace(status.Reason.Detail + "\n" + status.Reason.Output))
	}
	s.renewCredential(false)
	return s.save()
}

// AwaitEnd returns the sandbox's last status.
func (s *Sandbox) AwaitEnd(ctx context.Context) (*Status, error) {
	return s.await(ctx, func(status *Status) bool { return status.State == api.StateEnded })
}

func (s *Sandbox) await(ctx context.Context, reached func(*Status) bool) (*Status, error) {
	for {
		status := s.Status()
		if reached(status) {
			return status, nil
		}
		select {
		case <-status.Changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Context ends when the sandbox begins to stop, or the hub does.
func (s *Sandbox) Context() context.Context { return s.ctx }

// NoteRefusal remembers that the sandbox was refused a connection.
func (s *Sandbox) NoteRefusal(destination string) {
	const kept = 10
	if slices.Contains(s.Status().Refused, destination) {
		return
	}
	s.fleet.Log.Warn("egress was refused", "sandbox", s.ID, "owner", s.Owner, "profile", s.Profile.Name, "destination", destination)
	s.update(func(next *Status) {
		next.Refused = slices.Concat(next.Refused[max(0, len(next.Refused)-kept+1):], []string{destination})
	})
}

// Stop begins to stop the sandbox, unless that has begun.
func (s *Sandbox) Stop(cause Cause, detail string) {
	s.beginStop(cause.because(detail))
	// The stop goes ahead either way, and saving is tried again when it is done.
	s.saveOrLog()
}

func (s *Sandbox) beginStop(reason *api.Reason) {
	s.update(func(next *Status) {
		if next.Live() {
			next.State, next.Reason, next.Lacking, next.Outage = api.StateStopping, reason, "", ""
		}
	})
	s.cancel()
}

func (s *Sandbox) update(edit func(next *Status)) {
	s.updating.Lock()
	defer s.updating.Unlock()
	now := s.Status()
	next := *now
	next.Changed = make(chan struct{})
	edit(&next)
	s.status.Store(&next)
	close(now.Changed)
}

// save records the latest state. On the way up, what counts for the next hub is
// whether the sandbox has a right to a seat: that is recorded as starting.
func (s *Sandbox) save() error {
	s.saving.Lock()
	defer s.saving.Unlock()
	record := s.record()
	if savedAs(record) == s.saved {
		return nil
	}
	if err := s.fleet.Store.PutSandbox(record); err != nil {
		return err
	}
	s.saved = savedAs(record)
	return nil
}

// savedState is what makes a record worth writing again when it changes.
type savedState struct {
	state     api.State
	pooled    bool
	imageID   string
	reason    *api.Reason
	lifetime  time.Duration
	createdAt time.Time // which moves with the wall clock
}

func savedAs(record store.Sandbox) savedState {
	return savedState{record.State, record.Pooled(), record.ImageID, record.Reason, record.Use.Lifetime, record.CreatedAt}
}

func (s *Sandbox) record() store.Sandbox {
	record := s.Record()
	if record.State == api.StateQueued && s.entitled.Load() {
		record.State = api.StateStarting
	}
	return record
}

func (s *Sandbox) saveOrLog() {
	if err := s.save(); err != nil {
		s.fleet.Log.Error("could not record a sandbox's state", "sandbox", s.ID, "error", err)
	}
}
