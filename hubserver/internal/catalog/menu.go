package catalog

import (
	"slices"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/sandbox"
)

func size(name, cpu, memory string) *profile.Profile {
	return profile.Load(name, api.ProfileSpec{CPU: &cpu, Memory: &memory})
}

// Menu lists the profiles for notebooks and jobs: those that are declared or,
// while none is, three sizes. The doctor's do not count.
func (c *Catalog) Menu() []*profile.Profile {
	declared := slices.DeleteFunc(c.Profiles(), func(p *profile.Profile) bool { return p.Image == sandbox.ProbeImage })
	if len(declared) == 0 {
		return []*profile.Profile{size("small", "2", "8Gi"), size("medium", "4", "16Gi"), size("large", "8", "32Gi")}
	}
	return declared
}

// Offers reports whether a member of some groups may be given a profile.
func (c *Catalog) Offers(p *profile.Profile, groups []string) bool {
	return p.Allows(groups) && c.config.TooCostly(p) == ""
}
