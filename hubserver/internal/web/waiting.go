package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/drain"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/internal/sandbox"
)

var steps = []string{"In line", "Pulling the image", "Starting", "Waiting for the app"}

// progressView is what the waiting page shows, and what its event stream sends.
type progressView struct {
	Step    int    `json:"step"` // an index into steps
	Message string `json:"message"`
	Done    bool   `json:"done"` // reload: it is running, or never will be
}

type waitingView struct {
	Progress progressView
	Steps    []string
	EndsAt   time.Time
}

type endedView struct {
	Ending  ending
	Output  string
	Sandbox string
	Next    string
}

// notRunning answers at the URL that was asked for, so that a reload leads on
// to it, fragment included.
func (s *Site) notRunning(w http.ResponseWriter, r *http.Request, box *fleet.Sandbox, status *fleet.Status) {
	if !status.Live() {
		// JupyterHub's apps know 424 as "the server has gone".
		s.Pages.Render(w, http.StatusFailedDependency, "ended", endedView{
			Ending: s.endingOf(box, status), Output: status.Reason.Output, Sandbox: box.ID, Next: r.URL.RequestURI(),
		})
		return
	}
	code := http.StatusAccepted
	if fromScript(r) {
		code = http.StatusServiceUnavailable // a 2xx would pass for the app's answer
	}
	w.Header().Set("Retry-After", "1")
	place, _ := box.Place()
	s.Pages.Render(w, code, "waiting", waitingView{s.progressOf(box, status, place), steps, box.EndsAt()})
}

func fromScript(r *http.Request) bool {
	return !wantsPage(r) && (r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Mode") != "" ||
		r.Header.Get("Upgrade") != "" || strings.Contains(r.Header.Get("Accept"), "json"))
}

func (s *Site) progressOf(box *fleet.Sandbox, status *fleet.Status, place fleet.Place) progressView {
	switch {
	case status.State == api.StateQueued:
		return progressView{Step: 0, Message: s.lineMessage(box, status, place)}
	case status.State != api.StateStarting:
		return progressView{Step: len(steps), Done: true}
	case status.Phase == sandbox.Pulling:
		return progressView{Step: 1, Message: "Pulling the image. The first time can take some minutes."}
	case status.Phase == sandbox.Running:
		return progressView{Step: 3, Message: "Your sandbox is up. Waiting for the app to answer."}
	}
	return progressView{Step: 2, Message: "Starting your sandbox."}
}

func (s *Site) lineMessage(box *fleet.Sandbox, status *fleet.Status, place fleet.Place) string {
	if place.Want == fleet.WantsPredecessor {
		return "Stopping your old sandbox first."
	}
	why := "Many people are arriving at once."
	if w, err := s.Catalog.Workshop(box.Workshop()); err == nil && w.Seats != nil && place.Want == fleet.WantsSeat {
		why = fmt.Sprintf("All %d seats are taken.", *w.Seats)
		if *w.Seats == 1 {
			why = "The only seat is taken."
		}
	} else if status.Outage != "" {
		why = "The hub is waiting for its cluster to answer."
	} else if place.Want == fleet.WantsRoom {
		why = "There is no room for your sandbox just now."
	}
	return fmt.Sprintf("%s You are %s in line.", why, ordinal(max(place.Number, 1)))
}

func ordinal(n int) string {
	suffix := map[int]string{1: "st", 2: "nd", 3: "rd"}[n%10]
	if suffix == "" || n%100/10 == 1 {
		suffix = "th"
	}
	return fmt.Sprint(n, suffix)
}

// progress streams the waiting page's updates as server-sent events.
func (s *Site) progress(w http.ResponseWriter, r *http.Request, held holder) {
	const mostTabs = 8
	if !held.Streams.Enter(mostTabs) {
		refuseOverBudget(w)
		return
	}
	defer held.Streams.Leave()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
	box := held.Sandbox()
	if box == nil {
		return
	}
	keepAlive := time.NewTicker(20 * time.Second)
	defer keepAlive.Stop()
	hurry := drain.Hurry(r.Context())
	for sent := (progressView{}); !sent.Done; {
		status := box.Status()
		place, moved := box.Place()
		if view := s.progressOf(box, status, place); view != sent {
			sent = view
			event, _ := json.Marshal(view)
			_, _ = fmt.Fprintf(w, "data: %s\n\n", event)
			_ = http.NewResponseController(w).Flush()
			continue
		}
		select {
		case <-status.Changed:
		case <-moved:
		case <-keepAlive.C:
			sent = progressView{}
		case <-hurry:
			return
		case <-r.Context().Done():
			return
		}
	}
}
