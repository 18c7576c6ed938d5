package web

import (
	"net/http"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/hubserver/internal/proxy"
)

// A sandboxHandler serves the owner's request to a sandbox that runs. rest follows the seat's name and a slash.
type sandboxHandler func(w http.ResponseWriter, r *http.Request, held holder, box *fleet.Sandbox, rest string)

// gate lets a sandbox's owner, and nobody else, through to it. path is what
// follows /user/ or /tools/.
func (s *Site) gate(w http.ResponseWriter, r *http.Request, path string, next sandboxHandler) {
	name, rest, hasSlash := strings.Cut(path, "/")
	held := s.holderOf(r)
	if !s.checkAccess(w, r, held, name) {
		return
	}
	s.serveOnSeatBudget(w, r, held, func(r *http.Request) {
		if !hasSlash {
			pages.Redirect(w, r, withQuery(r.URL.EscapedPath()+"/", r))
		} else if box := s.runningSandbox(w, r, held); box != nil {
			next(w, r, held, box, rest)
		}
	})
}

// runningSandbox answers the request if it returns nil.
func (s *Site) runningSandbox(w http.ResponseWriter, r *http.Request, held holder) *fleet.Sandbox {
	box := held.Sandbox()
	if box == nil {
		s.askForLogin(w, r)
		return nil
	}
	if wantsPage(r) {
		s.giveSessionID(w, r)
		last := box
		if box = s.restartIfOwnerWasAway(held, last); box != last && !last.Status().StartedAt.IsZero() && pages.IsNavigation(r) {
			s.Pages.Render(w, http.StatusAccepted, "replaced", s.endingOf(last, last.Status()))
			return nil
		}
	}
	noteUse(r, box)
	if status := awaitQuickStart(r, box); !status.Running() {
		s.notRunning(w, r, box, status)
		return nil
	}
	box.Arrived()
	held.Reached()
	return box
}

// noteUse leaves out what a page fetches by itself.
func noteUse(r *http.Request, box *fleet.Sandbox) {
	if wantsPage(r) {
		box.Visited()
	} else if r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodOptions {
		box.Sent()
	}
}

// serveApp serves /user/<seat>/.
func (s *Site) serveApp(w http.ResponseWriter, r *http.Request, held holder, box *fleet.Sandbox, rest string) {
	if box.Profile.App == nil {
		s.standInForApp(w, r, held, box, rest)
	} else {
		s.proxy.Serve(w, r, box)
	}
}

// checkAccess reports whether a request may go on to the named seat's sandbox, and
// answers it if not.
func (s *Site) checkAccess(w http.ResponseWriter, r *http.Request, held holder, name string) bool {
	host, owns := s.seatOfHost(r), held.Seat != nil && held.Name == name
	switch {
	case !owns && host == name && wantsPage(r):
		// The hub's origin has the owner's cookie, if anybody has.
		pages.Redirect(w, r, s.Config.URL.Scheme+"://"+s.Config.URL.Host+r.URL.RequestURI())
	case !owns:
		s.askForLogin(w, r)
	case s.Config.SandboxDomain != "" && host == "":
		pages.Redirect(w, r, s.originOf(place{seat: name})+s.entryPath(grant{Seat: name, Owner: held.tenure.ID, Next: r.URL.RequestURI()}))
	default:
		return s.checkOrigin(w, r)
	}
	return false
}

// checkOrigin answers a request that another origin's page has made.
func (s *Site) checkOrigin(w http.ResponseWriter, r *http.Request) bool {
	if s.crossOrigin.Check(r) != nil || (r.Header.Get("Upgrade") != "" && r.Header.Get("Origin") != s.origin(r)) || fromAnotherSeat(r, s.seatOfHost(r)) {
		http.Error(w, "This request must come from the sandbox's own page, with the Origin "+s.origin(r)+".", http.StatusForbidden)
		return false
	}
	return true
}

// fromAnotherSeat catches a sibling origin that loads a sandbox's files into its
// own page. They are one site, so the browser sends the cookie.
func fromAnotherSeat(r *http.Request, host string) bool {
	return host != "" && r.Header.Get("Sec-Fetch-Site") == "same-site" && r.Header.Get("Sec-Fetch-Dest") != "document"
}

// restartIfOwnerWasAway starts a new sandbox for an owner who is back, if the last one ended
// only because they were away.
func (s *Site) restartIfOwnerWasAway(held holder, box *fleet.Sandbox) *fleet.Sandbox {
	reason := box.Status().Reason
	if held.visiting || reason == nil || (reason.Cause != string(fleet.Idle) && reason.Cause != string(fleet.LeftLine)) {
		return box
	}
	next, err := held.Start()
	if err != nil {
		return box // its page has a button, which will say why
	}
	return next
}

// patience is how long a request waits for a start before it gets the waiting
// page. A start that is quicker shows none.
const patience = time.Second

func awaitQuickStart(r *http.Request, box *fleet.Sandbox) *fleet.Status {
	status := box.Status()
	if status.State != api.StateStarting {
		return status
	}
	deadline := time.After(patience)
	for ; status.State == api.StateStarting; status = box.Status() {
		select {
		case <-status.Changed:
		case <-deadline:
			return status
		case <-r.Context().Done():
			return status
		}
	}
	return status
}

// appFailed waits a moment, since an app that stops answering has usually just
// died, and the runner is about to say why.
func (s *Site) appFailed(w http.ResponseWriter, r *http.Request, to proxy.Target, err error) {
	if to.Port != 0 {
		s.portFailed(w, r, to, err)
		return
	}
	box := to.Sandbox
	if wantsPage(r) {
		select {
		case <-box.Context().Done():
		case <-r.Context().Done():
		case <-time.After(patience):
		}
	}
	if status := box.Status(); !status.Live() {
		s.notRunning(w, r, box, status)
		return
	}
	s.message(w, http.StatusBadGateway, "Your app is not answering",
		"Your sandbox is running, but the app in it did not answer. Reload to try again, or restart the sandbox from your seat's page.")
}
