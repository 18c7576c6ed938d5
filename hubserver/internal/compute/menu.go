package compute

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

const sharedNote = "All notebooks of this profile share one interpreter: everybody who uses it can see and change the others' variables and files."

// offered lists the profiles that somebody may use, the default first.
func (s *Service) offered(to store.Standing) []*profile.Profile {
	all := slices.DeleteFunc(s.Catalog.Menu(), func(p *profile.Profile) bool { return s.refusal(p, to) != nil })
	// Nobody gets a shared interpreter by chance.
	rank := func(p *profile.Profile) int {
		return slices.Index([]bool{p.Name == s.Config.DefaultProfile, !p.Shared, true}, true)
	}
	slices.SortStableFunc(all, func(a, b *profile.Profile) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.CostPerHour(s.Config.CostRates), b.CostPerHour(s.Config.CostRates)))
	})
	return all
}

func (s *Service) refusal(p *profile.Profile, to store.Standing) error {
	if !to.Root && !p.Allows(to.Groups) {
		return apierr.New(http.StatusForbidden, "The profile %q is not on offer to you. Choose one from /api/compute/profiles.", p.Name)
	} else if why := s.Config.TooCostly(p); why != "" {
		return apierr.New(http.StatusForbidden, "%s", why)
	}
	return nil
}

func (s *Service) declared(name string) *profile.Profile {
	menu := s.Catalog.Menu()
	if at := slices.IndexFunc(menu, func(p *profile.Profile) bool { return p.Name == name }); at >= 0 {
		return menu[at]
	}
	return nil
}

// choose returns the named profile, or the default one for "".
func (s *Service) choose(name string, to store.Standing) (*profile.Profile, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if p := s.declared(name); p != nil {
		return p, s.refusal(p, to)
	}
	offered := s.offered(to)
	if len(offered) == 0 {
		return nil, apierr.New(http.StatusForbidden, "The hub has no profile that you may use.")
	} else if name == "" {
		return offered[0], nil
	}
	names := make([]string, len(offered))
	for i, p := range offered {
		names[i] = p.Name
	}
	return nil, invalid("profile %.63q does not exist. %s", name, fields.Suggest(name, names))
}

// startable is choose, for a sandbox that is to start now.
func (s *Service) startable(name string, to store.Standing, packages []string) (*profile.Profile, error) {
	p, err := s.choose(name, to)
	if err != nil {
		return nil, err
	} else if err := s.Config.CheckProfile(p); err != nil {
		return nil, apierr.New(http.StatusConflict, "%v", err)
	} else if p.Shared && len(packages) > 0 {
		return nil, invalid("The profile %q has one interpreter for all, so it takes no packages. Choose another, or put them in its image.", p.Name)
	}
	return p, nil
}

// Menu lists what a caller may use.
func (s *Service) Menu(by Caller) api.Menu {
	menu := api.Menu{MaxCostPerHour: s.Config.MaxCostPerHour, Profiles: []api.MenuProfile{}}
	for _, p := range s.offered(by.Standing) {
		menu.Default = cmp.Or(menu.Default, p.Name)
		menu.Profiles = append(menu.Profiles, s.show(p, p))
	}
	if caveat := s.Fleet.Caveat(); caveat != "" {
		menu.Notes = append(menu.Notes, caveat)
	}
	return menu
}

// show describes p, less what it or its latest definition hides.
func (s *Service) show(p, latest *profile.Profile) api.MenuProfile {
	hides := func(field string) bool { return p.Hides(field) || latest.Hides(field) }
	text := map[string]*string{}
	for _, setting := range p.Settings() {
		text[setting.Field] = unless(hides(setting.Field) || setting.Value == "", setting.Value)
	}
	class, image := s.Config.RuntimeClassOf(p), s.Config.ImageOf(p)
	shown := api.MenuProfile{
		Name: p.Name, Version: p.Version, CostPerHour: p.CostPerHour(s.Config.CostRates), Shared: p.Shared,
		CPU: text["cpu"], Memory: text["memory"], Disk: text["disk"], GPUType: text["gpu_type"],
		NetworkBandwidth: text["network_bandwidth"], DiskBandwidth: text["disk_bandwidth"],
		GPU:           unless(hides("gpu"), p.GPU),
		Image:         unless(hides("image") || image == "", image),
		IdleTimeout:   unless(hides("idle_timeout"), cmp.Or(p.IdleTimeout, profile.KernelIdleTimeout).Seconds()),
		MaxRuntime:    unless(hides("max_runtime"), p.Runtime().Seconds()),
		Egress:        unless(hides("egress"), s.Config.EgressOf(p).Rules()),
		AllowedGroups: unless(hides("allowed_groups"), append([]string{}, p.Spec.AllowedGroups...)),
		Spot:          unless(hides("spot"), p.Spot),
		WarmPoolSize:  unless(hides("warm_pool_size"), p.WarmPoolSize),
		RuntimeClass:  unless(hides("runtime_class") || class == "", class),
		Pids:          unless(hides("pids"), p.Pids),
	}
	if p.Shared {
		shown.Notes = append(shown.Notes, sharedNote)
	}
	if warning := s.Fleet.OutOfReach(p); warning != "" && !hides("egress") {
		shown.Notes = append(shown.Notes, warning)
	}
	return shown
}

func unless[T any](absent bool, value T) *T {
	if absent {
		return nil
	}
	return &value
}
