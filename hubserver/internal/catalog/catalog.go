// Package catalog holds the hub's profiles and workshops: those of the config
// file, which are read-only, and those that came through the API.
package catalog

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

// A Catalog is safe for concurrent use, and readers never wait for a write.
// What it refuses, it refuses with an *api.Error.
type Catalog struct {
	// OnChange is called after each change. Set it before making any.
	OnChange func()

	config  *config.Config
	store   *store.Store
	writing sync.Mutex
	current atomic.Pointer[contents]
}

// contents is never changed once it is current.
type contents struct {
	profiles  map[string]*profile.Profile
	workshops map[string]api.Workshop
}

// Open joins the file's definitions to the stored ones. Where both have a name,
// the file's hides the other.
func Open(cfg *config.Config, db *store.Store) (*Catalog, error) {
	c := &Catalog{config: cfg, store: db, OnChange: func() {}}
	all := &contents{profiles: map[string]*profile.Profile{}, workshops: map[string]api.Workshop{}}
	c.current.Store(all)

	profiles, err := db.Profiles()
	if err != nil {
		return nil, err
	}
	for _, p := range profiles {
		all.profiles[p.Name] = profile.Load(p.Name, p.ProfileSpec)
	}
	maps.Copy(all.profiles, cfg.Profiles)

	workshops, err := db.Workshops()
	if err != nil {
		return nil, err
	}
	for _, w := range workshops {
		all.workshops[w.Name] = c.newWorkshop(w.Name, w.WorkshopSpec)
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(cfg.Workshops)) {
		spec := cfg.Workshops[name]
		if spec.Key == nil {
			spec.Key = &cfg.Secrets.WorkshopKey
		}
		if *spec.Key == "" && (cfg.OIDC == nil || cfg.OIDC.Workshop != name) {
			errs = append(errs, fmt.Errorf("workshop %q has no key. Set SANDHUB_WORKSHOP_KEY, or write key in its block.", name))
			continue
		}
		errs = append(errs, c.checkWorkshop(name, spec))
		all.workshops[name] = c.newWorkshop(name, spec)
	}
	for _, w := range workshops {
		if !c.inFile(w.Name) && len(c.Offered(w)) < max(len(w.Profiles), 1) {
			errs = append(errs, fmt.Errorf("workshop %q, made through the API, offers %q, and the file no longer defines all of that. "+
				"Put it back, and change the workshop first.", w.Name, c.offeredNames(w.WorkshopSpec)))
		}
	}
	locked, err := db.LockedWorkshops()
	for _, name := range locked {
		if w, exists := all.workshops[name]; exists {
			w.Locked = true
			all.workshops[name] = w
		} else if errors.Join(errs...) == nil { // it has left the file
			errs = append(errs, db.LockWorkshop(name, false))
		}
	}
	return c, errors.Join(append(errs, err)...)
}

// change makes an edited copy current, if edit succeeds.
func (c *Catalog) change(edit func(next *contents) error) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	now := c.current.Load()
	next := &contents{profiles: maps.Clone(now.profiles), workshops: maps.Clone(now.workshops)}
	if err := edit(next); err != nil {
		return err
	}
	c.current.Store(next)
	c.OnChange()
	return nil
}

func byName[T any](items map[string]T) []T {
	sorted := make([]T, 0, len(items))
	for _, name := range slices.Sorted(maps.Keys(items)) {
		sorted = append(sorted, items[name])
	}
	return sorted
}

func missing(kind, name string) error {
	return apierr.New(http.StatusNotFound, "There is no %s %q.", kind, name)
}

func readOnly(kind, name string) error {
	return apierr.New(http.StatusConflict, "%s %q is defined in the hub's config file, so the API cannot change it. Edit the file, or choose another name.", kind, name)
}
