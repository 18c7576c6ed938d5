package catalog

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/auth"
	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/definition/workshop"
)

// Workshops lists the workshops by name.
func (c *Catalog) Workshops() []api.Workshop { return byName(c.current.Load().workshops) }

// Workshop returns a workshop as it is now.
func (c *Catalog) Workshop(name string) (api.Workshop, error) {
	w, ok := c.current.Load().workshops[name]
	if !ok {
		return w, missing("workshop", name)
	}
	return w, nil
}

// WorkshopWithKey finds the workshop whose key somebody typed.
func (c *Catalog) WorkshopWithKey(typed string) (found api.Workshop, ok bool) {
	for _, w := range c.current.Load().workshops {
		if auth.Matches(workshop.FoldKey(typed), workshop.FoldKey(*w.Key)) {
			found, ok = w, true
		}
	}
	return found, ok
}

// Offered returns the profiles that a workshop offers.
func (c *Catalog) Offered(w api.Workshop) []*profile.Profile {
	var offered []*profile.Profile
	for _, name := range c.offeredNames(w.WorkshopSpec) {
		if p, err := c.Profile(name); err == nil {
			offered = append(offered, p)
		}
	}
	return offered
}

// InWorkshop reports whether any workshop offers a profile.
func (c *Catalog) InWorkshop(name string) bool {
	for _, w := range c.current.Load().workshops {
		if slices.Contains(c.offeredNames(w.WorkshopSpec), name) {
			return true
		}
	}
	return false
}

func (c *Catalog) offeredNames(spec api.WorkshopSpec) []string {
	if len(spec.Profiles) == 0 && c.config.DefaultProfile != "" {
		return []string{c.config.DefaultProfile}
	}
	return spec.Profiles
}

// PutWorkshop creates or replaces a workshop. Given no key, it keeps the one it
// has, or makes one.
func (c *Catalog) PutWorkshop(name string, spec api.WorkshopSpec) (w api.Workshop, err error) {
	if c.inFile(name) {
		return w, readOnly("workshop", name)
	}
	err = c.change(func(next *contents) error {
		if spec.Key == nil {
			spec.Key = next.workshops[name].Key
		}
		if spec.Key == nil {
			spec.Key = new(workshop.NewKey())
		}
		if err := c.checkWorkshop(name, spec); err != nil {
			return err
		}
		w = c.newWorkshop(name, spec)
		w.Locked = next.workshops[name].Locked
		next.workshops[name] = w
		return c.store.PutWorkshop(name, spec)
	})
	return w, err
}

// LockWorkshop keeps a workshop from taking new seats, or lets it again. That is
// no part of its definition, so the config file's can be locked, and an apply unlocks none.
func (c *Catalog) LockWorkshop(name string, locked bool) (w api.Workshop, err error) {
	err = c.change(func(next *contents) error {
		if w, err = c.Workshop(name); err != nil {
			return err
		}
		w.Locked = locked
		next.workshops[name] = w
		return c.store.LockWorkshop(name, locked)
	})
	return w, err
}

// DeleteWorkshop deletes a workshop.
func (c *Catalog) DeleteWorkshop(name string) error {
	if c.inFile(name) {
		return readOnly("workshop", name)
	}
	return c.change(func(next *contents) error {
		if _, ok := next.workshops[name]; !ok {
			return missing("workshop", name)
		}
		delete(next.workshops, name)
		return c.store.DeleteWorkshop(name)
	})
}

func (c *Catalog) inFile(name string) bool {
	_, ok := c.config.Workshops[name]
	return ok
}

func (c *Catalog) newWorkshop(name string, spec api.WorkshopSpec) api.Workshop {
	return api.Workshop{Name: name, WorkshopSpec: spec, JoinURL: c.config.URL.String() + "/hub/login", ReadOnly: c.inFile(name)}
}

// checkWorkshop refuses what only the hub can know to be wrong.
func (c *Catalog) checkWorkshop(name string, spec api.WorkshopSpec) error {
	r := fields.NewReader(fields.Input{})
	profiles := c.current.Load().profiles
	offered := c.offeredNames(spec)
	if len(offered) == 0 {
		r.Refuse("profiles", `is empty, and the hub has no default_profile. Write, for example, ["lab"].`)
	}
	for _, p := range offered {
		if len(profiles) == 0 {
			r.Refuse("profiles", "%q does not exist. Define that profile first.", p)
		} else if profiles[p] == nil {
			r.Refuse("profiles", "%q does not exist. %s", p, fields.Suggest(p, slices.Sorted(maps.Keys(profiles))))
		}
	}
	for _, other := range c.Workshops() {
		if other.Name != name && workshop.FoldKey(*other.Key) == workshop.FoldKey(*spec.Key) {
			r.Refuse("key", "is also the key of workshop %q, and the key alone says where a person goes. Write another.", other.Name)
		}
	}
	return r.Finish(fmt.Sprintf("workshop %q", name))
}
