package web

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

// A shownProfile is what participants may see of a profile.
type shownProfile struct {
	Name, Version string
	Settings      []profile.Setting
}

// hides holds if either the profile or its latest edit hides the field.
func (s *Site) hides(p *profile.Profile, field string) bool {
	now, err := s.Catalog.Profile(p.Name)
	return p.Hides(field) || (err == nil && now.Hides(field))
}

func (s *Site) show(p *profile.Profile) shownProfile {
	shown := shownProfile{Name: p.Name, Version: p.Version}
	for _, setting := range p.Settings() {
		if setting.Field == "egress" {
			setting.Value = strings.Join(s.Config.EgressOf(p).Rules(), ", ")
		}
		setting.Value = inWords(setting.Field, setting.Value)
		if setting.Value != "" && setting.Shapes() && !setting.Secret() && !s.hides(p, setting.Field) {
			shown.Settings = append(shown.Settings, setting)
		}
	}
	return shown
}

// inWords writes a limit on time as the pages' sentences do. In a table, "150m" could be cores.
func inWords(field, value string) string {
	if d, err := time.ParseDuration(value); err == nil && slices.Contains([]string{"idle_timeout", "max_runtime", "max_lifetime"}, field) {
		return pages.Duration(d)
	}
	return value
}

// Summary is the few settings that tell profiles apart at a glance.
func (p shownProfile) Summary() string {
	formats := map[string]string{"cpu": "%s CPU", "memory": "%s memory", "disk": "%s disk", "gpu": "%s GPU", "gpu_type": "%s", "image": "%s"}
	var parts []string
	for _, setting := range p.Settings {
		if format := formats[setting.Field]; format != "" {
			parts = append(parts, strings.Replace(format, "%s", setting.Value, 1))
		}
	}
	return strings.Join(parts, " · ")
}

type homeView struct {
	Seat, Workshop string
	Visiting       bool
	Landing        string
	Sandbox        string
	State          api.State
	Live           bool
	Ending         ending
	Tools          string // where they are, if not at Landing
	CanReturn      bool   // by signing in again
	EndsAt         time.Time
	IdleTimeout    time.Duration
	Profile        shownProfile
	Drifted        bool
	Drift          []profile.Change // less the hidden fields
	Choices        []string         // the first is what a restart would give
	Isolated       bool
	NoCredential   bool
}

func (s *Site) home(w http.ResponseWriter, r *http.Request, held holder) {
	box := held.Sandbox()
	if box == nil {
		s.askForLogin(w, r)
		return
	}
	status := box.Status()
	view := homeView{
		Seat: held.Name, Workshop: held.Workshop, Visiting: held.visiting, Landing: s.landingPath(held.Seat),
		Sandbox: box.ID, State: status.State, Live: status.Live(), Profile: s.show(box.Profile), Isolated: s.Config.Runner.Abilities().Isolates,
	}
	if view.CanReturn = held.CanResume(); box.Profile.App != nil && len(box.Profile.Tools) > 0 {
		view.Tools = s.toolsPath + held.Name + "/"
	}
	if view.Live {
		view.EndsAt, view.NoCredential = box.EndsAt(), status.CredentialError != ""
	} else {
		view.Ending = s.endingOf(box, status)
	}
	if !s.hides(box.Profile, "idle_timeout") {
		view.IdleTimeout = box.IdleTimeout()
		if i := slices.IndexFunc(view.Profile.Settings, func(s profile.Setting) bool { return s.Field == "idle_timeout" }); i >= 0 {
			view.Profile.Settings[i].Value = pages.Duration(view.IdleTimeout) // which an edit may have made longer
		}
	}
	if next := held.NextProfile(); next != nil {
		for _, change := range held.Drift() {
			if view.Drifted = true; !s.hides(box.Profile, change.Field) && !next.Hides(change.Field) {
				change.From, change.To = inWords(change.Field, change.From), inWords(change.Field, change.To)
				view.Drift = append(view.Drift, change)
			}
		}
		view.Choices = []string{next.Name}
		for _, p := range held.Choices() {
			if p.Name != next.Name {
				view.Choices = append(view.Choices, p.Name)
			}
		}
	}
	s.Pages.Render(w, http.StatusOK, "home", view)
}

// restart also serves as "start again". The form names the sandbox that its
// page showed, so that a double click or a stale tab ends no newer one.
func (s *Site) restart(w http.ResponseWriter, r *http.Request, held holder) {
	if held.visiting {
		s.message(w, http.StatusForbidden, "You are only visiting", "Restart this sandbox from the admin panel.")
		return
	}
	id := r.PostFormValue("sandbox")
	if box := held.Sandbox(); id == "" && box != nil {
		id = box.ID
	}
	box, err := held.RestartForOwner(id, r.PostFormValue("profile"))
	if err != nil {
		s.failed(w, err)
		return
	}
	next := r.PostFormValue("next")
	if (!strings.HasPrefix(next, box.Prefix) && !strings.HasPrefix(next, s.toolsPath+held.Name+"/")) || strings.Contains(next, "..") {
		next = s.landingPath(held.Seat)
	}
	pages.Redirect(w, r, next)
}
