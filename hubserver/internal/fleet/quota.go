package fleet

import (
	"slices"

	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

// A poolKey is the same for members that can stand in for each other.
type poolKey struct {
	version     string
	kind        store.Kind
	environment string
}

func keyOf(p *profile.Profile, use store.Use) poolKey {
	return poolKey{p.Version, use.Kind, use.Environment}
}

func (s *Sandbox) poolKey() poolKey { return keyOf(s.Profile, s.Use()) }

// A quota is how many members of one key the pool should have.
type quota struct {
	key     poolKey
	profile *profile.Profile
	use     store.Use
	size    int
}

// quotas gives a profile's pool to seats if it has an app or a workshop. Otherwise
// it holds kernels, with the environments that were last asked for.
func (f *Fleet) quotas() (all []*quota) {
	for _, p := range f.Catalog.Profiles() {
		if p.WarmPoolSize == 0 || f.Config.TooCostly(p) != "" {
			continue
		}
		if p.App != nil || f.Catalog.InWorkshop(p.Name) {
			all = append(all, &quota{key: keyOf(p, store.Use{}), profile: p, size: p.WarmPoolSize})
			continue
		}
		byKey := map[poolKey]*quota{}
		for i := range p.WarmPoolSize {
			use := store.Use{Kind: store.KernelKind}
			if last := f.lastUses[p.Name]; i < len(last) {
				use = last[i]
			}
			key := keyOf(p, use)
			if byKey[key] == nil {
				byKey[key] = &quota{key: key, profile: p, use: use}
				all = append(all, byKey[key])
			}
			byKey[key].size++
		}
	}
	return all
}

func (f *Fleet) noteUse(p *profile.Profile, use store.Use) {
	last := slices.Insert(f.lastUses[p.Name], 0, store.Use{Kind: use.Kind, Environment: use.Environment, Packages: use.Packages})
	f.lastUses[p.Name] = last[:min(len(last), p.WarmPoolSize)]
	signal(f.poolChange)
}
