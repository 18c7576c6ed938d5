package compute

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

// Describe returns the notebook as the API shows it.
func (n *Notebook) Describe() api.Notebook {
	s, record := n.service, n.record.Load()
	described := api.Notebook{
		ID: n.ID, Owner: record.Owner, Editors: append([]string{}, record.Editors...), Packages: append([]string{}, record.Packages...),
		Workspace: record.Workspace != "", Metadata: api.NotebookMetadata{IdleTimeout: record.IdleTimeout},
		Profile: api.MenuProfile{Name: record.Profile}, Status: "idle", Copy: n.describeCopy(record.Workspace),
	}
	if _, err := s.startable(record.Profile, record.Entitlement, record.Packages); err != nil {
		described.Unavailable = new(err.Error())
	}
	now := s.declared(record.Profile)
	if now != nil {
		described.Profile, described.ProfileVersion = s.show(now, now), now.Version
	}
	if most := described.Profile.IdleTimeout; most != nil && now.Shared {
		described.IdleTimeout = *most
	} else if most != nil {
		described.IdleTimeout = min(*most, cmp.Or(record.IdleTimeout, *most))
	}
	k := n.slot().live()
	if k == nil {
		return described
	}
	described.Status, described.Sandbox = "running", k.box.ID
	described.Credential = k.box.Status().DescribeCredential()
	described.StartedWith = new(s.show(k.box.Profile, cmp.Or(s.declared(k.box.Profile.Name), k.box.Profile)))
	if described.IdleTimeout > 0 {
		described.IdleTimeout = k.box.IdleTimeout().Seconds()
	}
	if uptime := k.box.Uptime(); uptime >= 0 {
		described.UptimeSeconds = new(uptime.Seconds())
	}
	if described.Environment = k.box.Use().Environment; described.Environment != "" {
		described.Lock = s.installer.Lock(described.Environment)
	}
	changes := s.Drift(k.box)
	for i, c := range changes {
		if now != nil && now.Hides(c.Field) || k.box.Profile.Hides(c.Field) {
			changes[i] = profile.Change{Field: "a hidden setting", From: "one value", To: "another"}
		}
	}
	described.Drift = unless(len(changes) == 0, profile.Drift(slices.Compact(changes)))
	return described
}

// Drift lists what a restart would change about a kernel.
func (s *Service) Drift(box *fleet.Sandbox) (changes []profile.Change) {
	note := func(field, from, to string) {
		if from != to {
			changes = append(changes, profile.Change{Field: field, From: cmp.Or(from, "none"), To: cmp.Or(to, "none")})
		}
	}
	use, name := box.Use(), box.Profile.Name
	if n := s.find(use.Notebook); n != nil {
		record := n.record.Load()
		name = record.Profile
		note("profile", box.Profile.Name, name)
		note("packages", strings.Join(use.Packages, " "), strings.Join(record.Packages, " "))
		own := map[bool]string{true: "its own"}
		note("workspace", own[use.Workspace != ""], own[record.Workspace != ""])
	}
	if now := s.declared(name); now != nil {
		changes = append(changes, profile.Diff(box.Profile, now)...)
		if now.Image == box.Profile.Image {
			changes = append(changes, box.ImageDrift()...)
		}
	}
	return changes
}
