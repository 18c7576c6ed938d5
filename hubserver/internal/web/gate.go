package web

import (
	"net/http"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
)

// gate lets a sandbox's owner, and nobody else, through to it. path is what
// follows /user/.
func (s *Site) gate(w http.ResponseWriter, r *http.Request, path string) {
	name, rest, hasSlash := strings.Cut(path, "/")
	held := s.seatOf(r)
	if held == nil || held.Name != name {
		s.turnAway(w, r)
		return
	}
	if s.crossOrigin.Check(r) != nil || (r.Header.Get("Upgrade") != "" && r.Header.Get("Origin") != s.origin(r)) {
		http.Error(w, "This request must come from the sandbox's own page, with the Origin "+s.origin(r)+".", http.StatusForbidden)
		return
	}
	if !held.Enter() {
		tooMany(w)
		return
	}
	defer held.Leave()
	box := held.Sandbox()
	if box == nil {
		var err error
		if box, err = held.Start(); err != nil {
			s.failed(w, err)
			return
		}
	}
	if !hasSlash {
		redirect(w, r, strings.TrimSuffix(box.Prefix+"?"+r.URL.RawQuery, "?"))
		return
	}
	if wantsPage(r) {
		box.Visited()
	} else if r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodOptions {
		box.Sent()
	}
	switch status := settle(r, box); {
	case status.State != api.StateRunning:
		s.notRunning(w, r, box, status)
	case box.Profile.App == nil:
		s.terminal(w, r, box, rest)
	default:
		s.proxy.Serve(w, r, box)
	}
}

func tooMany(w http.ResponseWriter) {
	w.Header().Set("Retry-After", "1")
	http.Error(w, "This seat has too many open requests.", http.StatusTooManyRequests)
}

// patience is how long a request waits for a start before it gets the waiting
// page. A start that is quicker shows none.
const patience = time.Second

func settle(r *http.Request, box *fleet.Sandbox) *fleet.Status {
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
func (s *Site) appFailed(w http.ResponseWriter, r *http.Request, box *fleet.Sandbox) {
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
