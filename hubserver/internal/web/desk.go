package web

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/hubserver/internal/tools"
	"github.com/sandhub/sandhub/internal/definition/profile"
)

type deskView struct {
	Seat, Sandbox          string
	Tools                  string // the path of their routes
	App                    string // where it starts, if there is one
	Terminal, Ports, Files bool
	OwnOrigins             bool // each port has one
	EndsAt                 time.Time
	Visiting               bool
	Built                  bool // xterm.js is embedded
}

// desk is the page that has the tools.
func (s *Site) desk(w http.ResponseWriter, held holder, box *fleet.Sandbox) {
	p := box.Profile
	view := deskView{
		Seat: box.Owner, Sandbox: box.ID, Tools: s.toolsPath + box.Owner + "/", Built: pages.HasTerminal(), Visiting: held.visiting, EndsAt: box.EndsAt(),
		Terminal: p.Has(profile.Terminal), Ports: p.Has(profile.Ports), Files: p.Has(profile.Files), OwnOrigins: s.Config.SandboxDomain != "",
	}
	if p.App != nil {
		view.App = s.landingPath(held.Seat)
	}
	box.Prepare()
	s.Pages.Render(w, http.StatusOK, "desk", view)
}

// standInForApp serves /user/<seat>/ for a profile that has no app.
func (s *Site) standInForApp(w http.ResponseWriter, r *http.Request, held holder, box *fleet.Sandbox, rest string) {
	switch {
	case rest == "":
		s.desk(w, held, box)
	case rest == "terminal" && box.Profile.Has(profile.Terminal):
		s.refuse(w, r, s.tools.PlainShell(callOf(w, r, held, box)))
	default:
		s.notFound(w, r)
	}
}

// serveTools serves /tools/<seat>/.
func (s *Site) serveTools(w http.ResponseWriter, r *http.Request, held holder, box *fleet.Sandbox, rest string) {
	if kind, after, _ := strings.Cut(rest, "/"); kind == strippedPreview || kind == prefixedPreview {
		s.previewUnderPath(w, r, box, kind, after)
	} else if rest == "" && len(box.Profile.Tools) > 0 {
		s.desk(w, held, box)
	} else if plain, err := url.PathUnescape(rest); err != nil {
		s.notFound(w, r)
	} else {
		s.refuse(w, r, s.tools.Serve(callOf(w, r, held, box), plain))
	}
}

func callOf(w http.ResponseWriter, r *http.Request, held holder, box *fleet.Sandbox) tools.Call {
	return tools.Call{Request: r, Writer: w, Sandbox: box, Downloads: &held.Downloads}
}

// download is for every profile.
func (s *Site) download(w http.ResponseWriter, r *http.Request, held holder) {
	box := held.Sandbox()
	if box == nil || !box.Status().Running() {
		s.message(w, http.StatusConflict, "There is nothing to download", "Your sandbox is not running.")
		return
	}
	err := s.tools.Download(callOf(w, r, held, box))
	if err == nil {
		return
	}
	refusal := tools.Explain(err)
	title, known := downloadTitles[refusal.Status]
	if !known {
		title, refusal.Status, refusal.Detail = "Your files could not be packed", http.StatusBadGateway, refusal.Detail+tellInstructor
	}
	s.message(w, refusal.Status, title, refusal.Detail)
}

var downloadTitles = map[int]string{
	http.StatusTooManyRequests:       "Too much is under way",
	http.StatusRequestEntityTooLarge: "Your files are too large",
}

// refuse answers with a tool's error, if there is one: as a page for a person, and as text for a script.
func (s *Site) refuse(w http.ResponseWriter, r *http.Request, err error) {
	if err == nil {
		return
	}
	if refusal := tools.Explain(err); wantsPage(r) {
		s.failed(w, refusal)
	} else {
		http.Error(w, refusal.Detail, refusal.Status)
	}
}
