package web

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/hubserver/internal/proxy"
	"github.com/sandhub/sandhub/hubserver/internal/tools"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/inner"
)

// A port is under /tools/<seat>/, in two ways.
const (
	strippedPreview = "port" // for an app whose links are relative
	prefixedPreview = "base" // for one that has been told its base path
)

// portEntry is all that the hub keeps for itself on a port's origin.
const portEntry = "/.sandhub/enter/"

// parsePort takes only the one spelling, so that a port has one origin. It returns 0 for any other.
func parsePort(text string) int {
	if port, err := strconv.ParseUint(text, 10, 16); err == nil && strconv.FormatUint(port, 10) == text {
		return int(port)
	}
	return 0
}

// previewUnderPath takes what follows /tools/<seat>/<kind>/.
func (s *Site) previewUnderPath(w http.ResponseWriter, r *http.Request, box *fleet.Sandbox, kind, rest string) {
	number, path, hasSlash := strings.Cut(rest, "/")
	to := proxy.Target{Sandbox: box, Port: parsePort(number), Prefix: s.toolsPath + box.Owner + "/" + kind + "/" + number + "/", Strip: kind == strippedPreview}
	switch {
	case to.Port == 0:
		s.notFound(w, r)
	case !hasSlash:
		pages.Redirect(w, r, withQuery(to.Prefix, r))
	case s.Config.SandboxDomain != "" && box.Profile.Has(profile.Ports):
		if path = "/" + strings.TrimLeft(path, `/\`); !to.Strip {
			path = r.URL.EscapedPath()
		}
		held, at := s.holderOf(r), place{box.Owner, to.Port}
		pages.Redirect(w, r, s.originOf(at)+portEntry+s.ticket(grant{
			Seat: box.Owner, Port: to.Port, Visiting: held.visiting, Owner: held.tenure.ID, Next: withQuery(path, r),
		}))
	default:
		s.preview(w, r, to)
	}
}

// servePortOrigin serves an origin that is all one port's.
func (s *Site) servePortOrigin(w http.ResponseWriter, r *http.Request, at place) {
	path := r.URL.EscapedPath()
	if ticket, ok := strings.CutPrefix(path, portEntry); ok {
		r.SetPathValue("ticket", ticket)
		s.enter(w, r)
		return
	}
	held := s.holderOf(r)
	box := held.sandbox()
	switch runs := box != nil && box.Status().Running(); {
	case !runs && wantsPage(r):
		// The seat's origin has the hub's pages, and leads back here with a ticket.
		under := fmt.Sprintf("%s%s/%s/%d", s.toolsPath, at.seat, strippedPreview, at.port)
		pages.Redirect(w, r, s.originOf(place{seat: at.seat})+withQuery(under+path, r))
	case held.Seat != nil && !runs:
		http.Error(w, "The sandbox is not running.", http.StatusFailedDependency)
	case s.checkAccess(w, r, held, at.seat):
		s.serveOnSeatBudget(w, r, held, func(r *http.Request) {
			noteUse(r, box)
			s.preview(w, r, proxy.Target{Sandbox: box, Port: at.port, Prefix: "/"})
		})
	}
}

func (s *Site) preview(w http.ResponseWriter, r *http.Request, to proxy.Target) {
	if !to.Sandbox.Profile.Has(profile.Ports) {
		s.refuse(w, r, tools.Withheld(profile.Ports))
		return
	}
	s.proxy.ServePort(w, r, to)
}

type portView struct {
	Text, Desk string
	Assets     string // the origin that has the hub's style
}

func (s *Site) portFailed(w http.ResponseWriter, r *http.Request, to proxy.Target, err error) {
	text := fmt.Sprintf("The program on port %d gave no answer that a browser can show.", to.Port)
	if refusal := tools.Explain(err); inner.KindOf(err) == inner.Missing {
		text = fmt.Sprintf("Nothing listens on port %d. Start your server, and try again.", to.Port)
	} else if refusal.Status == http.StatusNotImplemented {
		text = refusal.Detail
	}
	view := portView{Text: text, Desk: s.toolsPath + to.Sandbox.Owner + "/#ports"}
	if s.Config.SandboxDomain != "" {
		view.Assets = s.Config.URL.Scheme + "://" + s.Config.URL.Host
		view.Desk = view.Assets + view.Desk
	}
	s.Pages.RenderAway(w, http.StatusBadGateway, "port", view, view.Assets)
}

func withQuery(path string, r *http.Request) string {
	return strings.TrimSuffix(path+"?"+r.URL.RawQuery, "?")
}
