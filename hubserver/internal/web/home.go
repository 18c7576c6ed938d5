package web

import (
	"net/http"
	"strings"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/seat"
	"github.com/sandhub/sandhub/internal/profile"
)

type homeView struct {
	Seat     *seat.Seat
	Landing  string
	Sandbox  string
	State    api.State
	Live     bool
	Why      string
	Profile  *profile.Profile
	Settings []profile.Setting
	Drift    []profile.Change
	Isolated bool
}

func (s *Site) home(w http.ResponseWriter, r *http.Request, held *seat.Seat) {
	box := held.Sandbox()
	if box == nil {
		redirect(w, r, landing(held))
		return
	}
	status := box.Status()
	view := homeView{
		Seat: held, Landing: landing(held), Sandbox: box.ID, State: status.State, Live: status.Live(),
		Profile: box.Profile, Drift: held.Drift(), Isolated: s.Isolated,
	}
	if !view.Live {
		view.Why = plainReason(status.Reason)
	}
	for _, setting := range box.Profile.Settings() {
		if setting.Value != "" && setting.Shapes() && !setting.Secret() {
			view.Settings = append(view.Settings, setting)
		}
	}
	s.render(w, http.StatusOK, "home", view)
}

// restart also serves as "start again". The form names the sandbox that its
// page showed, so that a double click or a stale tab ends no newer one.
func (s *Site) restart(w http.ResponseWriter, r *http.Request, held *seat.Seat) {
	id := r.PostFormValue("sandbox")
	if box := held.Sandbox(); id == "" && box != nil {
		id = box.ID
	}
	box, err := held.Restart(id)
	if err != nil {
		s.failed(w, err)
		return
	}
	next := r.PostFormValue("next")
	if !strings.HasPrefix(next, box.Prefix) {
		next = landing(held)
	}
	redirect(w, r, next)
}
