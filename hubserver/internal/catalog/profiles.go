package catalog

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

// Profiles lists the profiles by name.
func (c *Catalog) Profiles() []*profile.Profile { return byName(c.current.Load().profiles) }

// Profile returns a profile as it is now.
func (c *Catalog) Profile(name string) (*profile.Profile, error) {
	if p := c.current.Load().profiles[name]; p != nil {
		return p, nil
	}
	return nil, missing("profile", name)
}

// Describe returns a current profile as the API shows it.
func (c *Catalog) Describe(p *profile.Profile) api.Profile {
	described := p.API()
	described.ReadOnly = c.config.Profiles[p.Name] != nil
	described.CostPerHour, described.Unavailable = p.CostPerHour(c.config.CostRates), c.config.TooCostly(p)
	return described
}

// PutProfile creates or replaces a profile.
func (c *Catalog) PutProfile(p *profile.Profile) error {
	if c.config.Profiles[p.Name] != nil {
		return readOnly("profile", p.Name)
	}
	if err := c.config.CheckProfile(p); err != nil {
		return err
	}
	return c.change(func(next *contents) error {
		next.profiles[p.Name] = p
		return c.store.PutProfile(p.Name, p.Spec)
	})
}

// DeleteProfile deletes a profile that no workshop offers.
func (c *Catalog) DeleteProfile(name string) error {
	if c.config.Profiles[name] != nil {
		return readOnly("profile", name)
	}
	return c.change(func(next *contents) error {
		if next.profiles[name] == nil {
			return missing("profile", name)
		}
		var offering []string
		for _, w := range byName(next.workshops) {
			if slices.Contains(c.offeredNames(w.WorkshopSpec), name) {
				offering = append(offering, "workshop "+strconv.Quote(w.Name))
			}
		}
		if len(offering) > 0 {
			return apierr.New(http.StatusConflict, "profile %q is offered by %s. Remove it from there first.", name, strings.Join(offering, " and "))
		}
		delete(next.profiles, name)
		return c.store.DeleteProfile(name)
	})
}
