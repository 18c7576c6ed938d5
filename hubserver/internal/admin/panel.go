package admin

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/audit"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	maxRows     = 200
	maxFailures = 10
)

type panelView struct {
	Admin    string
	Query    string
	Warnings []string

	Running, Starting, InLine, Drifted int

	Workshops []*workshopRow
	Profiles  []*profileRow
	Nodes     []api.Node
	Seats     []seatRow
	NotShown  int
	Failures  []store.Sandbox

	SharedOrigin bool
}

type workshopRow struct {
	api.Workshop
	Taken, InLine int
}

type profileRow struct {
	*profile.Profile
	Ready   int // in the pool
	Room    string
	Warning string
}

type seatRow struct {
	Name, Person, Workshop, Profile, Sandbox string

	State       api.State
	Live        bool
	Use         store.Use
	Note        string // why it waits, or why it ended
	ActiveAt    time.Time
	CPU, Memory string
	Drift       []profile.Change
	Refused     []string
}

func (s *Site) panel(w http.ResponseWriter, r *http.Request, by audit.Actor) {
	failures, err := s.Store.Recent(fleet.Failures, maxFailures)
	if err != nil {
		s.failed(w, err)
		return
	}
	view := &panelView{
		Admin: by.Name, Query: strings.TrimSpace(r.FormValue("q")), Warnings: s.Config.Warnings(),
		Failures: failures, SharedOrigin: s.Config.SandboxDomain == "",
	}
	for _, warning := range []string{s.Fleet.Caveat(), *cmp.Or(s.Ledger.Alert(), new(""))} {
		if warning != "" {
			view.Warnings = append(view.Warnings, warning)
		}
	}
	for _, w := range s.Catalog.Workshops() {
		view.Workshops = append(view.Workshops, &workshopRow{Workshop: w})
	}
	for _, p := range s.Catalog.Profiles() {
		view.Profiles = append(view.Profiles, &profileRow{Profile: p, Warning: s.Fleet.OutOfReach(p)})
	}
	var running []*fleet.Sandbox
	for _, box := range s.Fleet.All() {
		if s.add(view, box) && box.Status().State == api.StateRunning {
			running = append(running, box)
		}
	}
	view.addReadings(s.read(running))
	s.Pages.Render(w, http.StatusOK, "admin", view)
}

// add counts a sandbox, and reports whether it gave it a row.
func (s *Site) add(view *panelView, box *fleet.Sandbox) bool {
	status := box.Status()
	if box.Pooled() {
		if p := find(view.Profiles, func(p *profileRow) bool { return p.Name == box.Profile.Name }); status.State == api.StateRunning {
			p.Ready++
		}
		return false
	}
	row := seatRow{
		Name: box.Owner, Person: status.Use.User, Workshop: status.Workshop, Use: status.Use, Profile: box.Profile.Name, Sandbox: box.ID,
		State: status.State, Live: status.Live(), ActiveAt: box.ActiveAt(), Refused: status.Refused,
	}
	if held := s.Seats.Named(box.Owner); held != nil {
		row.Person, row.Drift = held.Identity().Name, held.Drift()
	} else if status.Use.Kind == store.SeatKind {
		return false
	} else if status.Use.Kind == store.KernelKind {
		row.Drift = s.Compute.Drift(box)
	}
	workshop := find(view.Workshops, func(w *workshopRow) bool { return w.Name == status.Workshop })
	switch status.State {
	case api.StateQueued:
		view.InLine++
		workshop.InLine++
		place, _ := box.Place()
		if row.Note = fmt.Sprintf("number %d", place.Number); place.Want == fleet.WantsPredecessor {
			row.Note = "after its last has stopped"
		}
		if why := cmp.Or(status.Outage, status.Lacking); why != "" {
			row.Note += ", waiting for " + why
			view.warn(status)
		}
	case api.StateStarting:
		view.Starting++
		workshop.Taken++
		row.Note = map[string]string{"pulling": "pulling the image", "running": "waiting for the app"}[string(status.Phase)]
	case api.StateRunning:
		view.Running++
		if status.CredentialError != "" {
			row.Note = "no fresh storage credential: " + status.CredentialError
		}
		workshop.Taken++
	default:
		row.Note = status.Reason.Cause
	}
	if len(row.Drift) > 0 && row.Workshop != "" {
		view.Drifted++
	}
	text := strings.Join([]string{row.Name, row.Person, row.Workshop, row.Use.Notebook, row.Profile, string(row.State), row.Note, status.Node}, " ")
	if !strings.Contains(strings.ToLower(text), strings.ToLower(view.Query)) {
		return false
	}
	if len(view.Seats) == maxRows {
		view.NotShown++
		return false
	}
	view.Seats = append(view.Seats, row)
	return true
}

// find returns a row that nobody will see if there is none, as just after a deletion.
func find[T any](rows []*T, is func(*T) bool) *T {
	if at := slices.IndexFunc(rows, is); at >= 0 {
		return rows[at]
	}
	return new(T)
}

func (view *panelView) warn(status *fleet.Status) {
	warning := fmt.Sprintf("The cluster has run out of %s, so people wait in line.", status.Lacking)
	if status.Outage != "" {
		warning = "Sandboxes cannot be started for now: " + status.Outage
	}
	const most = 8
	if len(view.Warnings) < most && !slices.Contains(view.Warnings, warning) {
		view.Warnings = append(view.Warnings, warning)
	}
}

func (view *panelView) addReadings(last readings) {
	for i := range view.Seats {
		if used, ok := last.usage[view.Seats[i].Sandbox]; ok && view.Seats[i].Live {
			view.Seats[i].CPU, view.Seats[i].Memory = fmt.Sprintf("%.2f", used.cores), fmt.Sprintf("%d Mi", used.MemoryBytes>>20)
		}
	}
	if last.capacityErr != nil {
		view.Warnings = append(view.Warnings, last.capacityErr.Error())
	}
	view.Nodes = last.nodes
	for _, n := range last.nodes {
		if n.State == string(sandbox.NodeNoAgent) || n.State == string(sandbox.NodeNoDocker) {
			view.Warnings = append(view.Warnings, "The node "+n.Name+" takes no sandboxes, and its own may be out of reach.")
		}
	}
	for _, c := range last.capacity {
		p := find(view.Profiles, func(p *profileRow) bool { return p.Name == c.Profile })
		p.Room = cmp.Or(c.Problem, fmt.Sprintf("%d more of %d, by %s", c.Free, c.Total, c.LimitBy))
	}
}

func (s *Site) auditPage(w http.ResponseWriter, _ *http.Request, _ audit.Actor) {
	entries, err := s.Store.Audit(0, maxRows)
	if err != nil {
		s.failed(w, err)
		return
	}
	s.Pages.Render(w, http.StatusOK, "admin-audit", entries)
}
