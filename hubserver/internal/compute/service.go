// Package compute runs notebooks' kernels and batch jobs in the fleet's sandboxes.
package compute

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/audit"
	"github.com/sandhub/sandhub/hubserver/internal/catalog"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/packages"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/config"
)

// Options are what a Service is built from.
type Options struct {
	Config  *config.Config
	Catalog *catalog.Catalog
	Fleet   *fleet.Fleet
	Store   *store.Store
	Audit   audit.Log
	Log     *slog.Logger
}

// A Service is all of a hub's notebooks and jobs. It refuses with an *api.Error.
type Service struct {
	Options
	installer *packages.Installer
	opened    time.Time
	ctx       context.Context
	cancel    context.CancelFunc
	working   sync.WaitGroup

	editing sync.Mutex // held through any change to a notebook's record

	mu        sync.Mutex // no other lock is taken while it is held
	notebooks map[string]*Notebook
	shared    map[string]*slot // by profile
	jobs      map[string]*job  // until their results are stored
}

// Open takes up the notebooks, the kernels and the jobs that the last hub left.
func Open(opts Options) (*Service, error) {
	notebooks, errNotebooks := opts.Store.Notebooks()
	jobs, errJobs := opts.Store.UnfinishedJobs()
	if err := errors.Join(errNotebooks, errJobs); err != nil {
		return nil, err
	}
	s := &Service{Options: opts, opened: time.Now(), notebooks: map[string]*Notebook{}, shared: map[string]*slot{}, jobs: map[string]*job{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.installer = packages.New(s.ctx, opts.Fleet)
	for _, record := range notebooks {
		s.notebooks[record.ID] = s.newNotebook(record)
	}
	for _, box := range opts.Fleet.All() {
		if box.Use().Kind == store.KernelKind && !box.Pooled() {
			s.adopt(box)
		}
	}
	for _, record := range jobs {
		s.runInBackground(record)
	}
	s.spawn(s.sweep)
	return s, nil
}

func (s *Service) adopt(box *fleet.Sandbox) {
	use := box.Use()
	switch n := s.find(use.Notebook); {
	case use.Shared:
		s.sharedSlot(box.Profile.Name).adopt(box)
	case n != nil:
		n.own.adopt(box)
	default:
		box.Stop(fleet.NotebookDeleted, "Its notebook was deleted.")
	}
}

// Close leaves kernels and jobs running, for the next hub.
func (s *Service) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.working.Wait()
}

// spawn runs work, whose context has ended if the service is closed.
func (s *Service) spawn(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		go work()
	} else {
		s.working.Go(work)
	}
}

// pause reports whether it lasted, with ctx and the service going on.
func (s *Service) pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
	case <-s.ctx.Done():
	}
	return false
}

func (s *Service) find(id string) *Notebook {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.notebooks[id]
}

func (s *Service) all() []*Notebook {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.notebooks))
}

func (s *Service) sweep() {
	for s.pause(s.ctx, time.Minute) {
		errs := []error{s.installer.Prune(), s.Store.PruneJobs(s.ctx, s.Config.JobRetention)}
		for _, n := range s.all() {
			if n.record.Load().KernelID != "" && !n.active() {
				errs = append(errs, n.CloseKernel())
			}
		}
		if err := errors.Join(errs...); err != nil {
			s.Log.Error("could not clear away what is unused", "error", err)
		}
	}
}

func invalid(format string, args ...any) error {
	return apierr.New(http.StatusUnprocessableEntity, format, args...)
}
