package web

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"slices"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/auth"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/hubserver/internal/seat"
	"github.com/sandhub/sandhub/internal/definition/profile"
	"github.com/sandhub/sandhub/internal/definition/workshop"
)

// A pendingLogin is a login that has no seat yet: its workshop has not opened, or it
// has a profile to choose. From here on, nothing depends on how they logged in.
type pendingLogin struct {
	seat.Entrant
	Next string `json:"next,omitempty"`

	// Leaves names the seat that the browser gives up, once it has the new one.
	Leaves string `json:"leaves,omitempty"`
	Warned bool   `json:"warned,omitempty"` // that its files go with it

	// Seal ties it to the workshop's key, so that changing the key voids it.
	Seal string `json:"seal,omitempty"`
}

const (
	passLife = 24 * time.Hour

	// keyForm is the login page, even for a browser that has logged in.
	keyForm = "/hub/login?another"
)

func (s *Site) keyFingerprint(w api.Workshop) string {
	signed := s.Signer.Sign("key "+workshop.FoldKey(*w.Key), "")
	return signed[:16]
}

// admit follows every successful login.
func (s *Site) admit(w http.ResponseWriter, r *http.Request, p pendingLogin) {
	found, err := s.Catalog.Workshop(p.Workshop)
	if err != nil {
		s.failed(w, err)
		return
	}
	if login, err := s.Seats.Resume(p.Entrant); login.Seat != nil || err != nil {
		s.takeSeat(w, r, p, login, err)
		return
	}
	if s.tryToJoin(w, r, found, p) {
		return
	}
	// A provider may list more groups than a cookie holds.
	p.Identity.Groups = slices.DeleteFunc(p.Identity.Groups, func(group string) bool {
		return !slices.ContainsFunc(s.Catalog.Profiles(), func(p *profile.Profile) bool { return slices.Contains(p.Spec.AllowedGroups, group) })
	})
	p.Nonce, p.Seal = cmp.Or(p.Nonce, rand.Text()), s.keyFingerprint(found)
	s.passCookie.Set(w, auth.Seal(s.Signer, "pass", passLife, p))
	pages.Redirect(w, r, s.Pages.Base+"/hub/join")
}

// tryToJoin answers the request, unless the entrant has to wait or to choose.
func (s *Site) tryToJoin(w http.ResponseWriter, r *http.Request, found api.Workshop, p pendingLogin) bool {
	choices, chosen := s.Seats.Choices(found, p.Identity.Groups), r.PostFormValue("profile")
	if chosen == "" && len(choices) == 1 {
		chosen = choices[0].Name
	}
	if workshop.Early(found) || (chosen == "" && len(choices) > 1 && !workshop.Over(found)) {
		return false
	}
	login, err := s.Seats.Join(p.Entrant, chosen)
	s.takeSeat(w, r, p, login, err)
	return true
}

func (s *Site) takeSeat(w http.ResponseWriter, r *http.Request, p pendingLogin, login seat.Login, err error) {
	if err != nil {
		s.failedWithLink(w, err, keyForm)
		return
	}
	if old := s.Seats.Named(p.Leaves); old != nil && old != login.Seat {
		if old.CanResume() {
			err = old.Vacate()
		} else {
			err = old.Delete("Its owner joined another workshop.")
		}
		if err != nil { // it ends by itself, when it is idle
			s.Log.Error("could not give up a seat", "seat", old.Name, "error", err)
		}
		s.leaveNothing(w, r)
	}
	s.seatCookie.Set(w, login.Cookie)
	for _, spent := range []auth.Cookie{s.nonceCookie, s.passCookie} {
		if spent.Value(r) != "" {
			spent.Clear(w)
		}
	}
	pages.Redirect(w, r, cmp.Or(p.Next, s.landingPath(login.Seat)))
}

type joinView struct {
	Workshop  api.Workshop
	Reload    int // seconds
	Choices   []shownProfile
	Withdrawn bool // the one that they chose
}

// pending returns the login that a browser has yet to finish.
func (s *Site) pending(r *http.Request) (p pendingLogin, found api.Workshop, ok bool) {
	p, ok = auth.Unseal[pendingLogin](s.Signer, "pass", s.passCookie.Value(r))
	found, err := s.Catalog.Workshop(p.Workshop)
	return p, found, ok && err == nil && p.Seal == s.keyFingerprint(found)
}

func (s *Site) joinPage(w http.ResponseWriter, r *http.Request) {
	p, found, ok := s.pending(r)
	if held := s.ownSeat(r); held != nil && (!ok || p.Leaves != held.Name) {
		pages.Redirect(w, r, s.landingPath(held))
		return
	} else if !ok {
		s.toLogin(w, r)
		return
	} else if held != nil && losesFiles(held) && !p.Warned { // it has started since
		s.passCookie.Clear(w)
		pages.Redirect(w, r, s.Pages.Base+keyForm)
		return
	}
	choices, chosen := s.Seats.Choices(found, p.Identity.Groups), r.PostFormValue("profile")
	view := joinView{Workshop: found}
	view.Withdrawn = chosen != "" && len(choices) > 0 && !workshop.Over(found) && !slices.ContainsFunc(choices, func(p *profile.Profile) bool { return p.Name == chosen })
	if !view.Withdrawn && s.tryToJoin(w, r, found, p) {
		return
	}
	if workshop.Early(found) {
		// Soon enough to notice if the time is moved.
		view.Reload = int(min(time.Until(*found.OpensAt)+time.Second, 30*time.Second).Seconds())
		s.Pages.Render(w, http.StatusAccepted, "early", view)
		return
	}
	for _, choice := range choices {
		view.Choices = append(view.Choices, s.show(choice))
	}
	status := http.StatusOK
	if view.Withdrawn {
		status = http.StatusForbidden
	}
	s.Pages.Render(w, status, "choose", view)
}
