package web

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/internal/definition/workshop"
)

const (
	// watchInterval is how soon a page hears of what nothing announces, such as an edit of the workshop.
	watchInterval = 2 * time.Second

	watchHeartbeat = 20 * time.Second
	mostWatches    = 32

	idleWarning = 10 * time.Minute // or half of the timeout, if that is less
)

// seatState is what an open page is kept told of.
type seatState struct {
	Sandbox string    `json:"sandbox"`
	State   api.State `json:"state"`
	EndsAt  time.Time `json:"endsAt,omitzero"`
	IdleAt  time.Time `json:"idleAt,omitzero"` // once that is near
	Ending  ending    `json:"ending,omitzero"`
	Now     time.Time `json:"now"` // since the browser's clock may be off
}

func (s *Site) stateOf(box *fleet.Sandbox, status *fleet.Status) seatState {
	state := seatState{Sandbox: box.ID, State: status.State}
	if !status.Live() {
		state.Ending = s.endingOf(box, status)
		return state
	}
	state.EndsAt = box.EndsAt().Round(time.Second)
	if at := box.IdleAt(); status.Running() && time.Until(at) <= min(idleWarning, box.IdleTimeout()/2) {
		state.IdleAt = at.Round(time.Second)
	}
	return state
}

// An ending tells a participant what happened, what became of the files, and what they can do.
type ending struct {
	Why  string `json:"why"`
	Next string `json:"next"`
	Over bool   `json:"over"` // there is no starting again
}

func (s *Site) endingOf(box *fleet.Sandbox, status *fleet.Status) ending {
	found, _ := s.Catalog.Workshop(box.Workshop())
	e := ending{Why: plainReason(status.Reason), Over: workshop.Over(found)}
	if !status.StartedAt.IsZero() {
		e.Why += " Your files have been deleted."
	}
	switch {
	case e.Over:
	case found.Seats == nil:
		e.Next = "You still have your seat."
	case box.HoldsPlace():
		e.Next = "You still have your seat, and your place in the room is held for a few minutes."
	default:
		e.Next = "You still have your seat, but you will wait in line if the room is full."
	}
	return e
}

// watch answers once, or keeps a websocket told. Any message on that says that somebody is there.
func (s *Site) watch(w http.ResponseWriter, r *http.Request, held holder) {
	box := held.Sandbox()
	switch {
	case box == nil || cmp.Or(r.URL.Query().Get("seat"), held.Name) != held.Name: // a page that has outlived its login
		s.askForLogin(w, r)
		return
	case r.Header.Get("Upgrade") == "":
		state := s.stateOf(box, box.Status())
		state.Now = time.Now()
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(state)
		return
	case !s.checkOrigin(w, r):
		return
	case !held.Watches.Enter(mostWatches):
		refuseOverBudget(w)
		return
	}
	defer held.Watches.Leave()
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	heard := make(chan struct{}, 1)
	go func() {
		defer cancel()
		for conn.SetReadLimit(1 << 10); ; {
			if _, _, err := conn.Read(ctx); err != nil {
				return
			}
			select {
			case heard <- struct{}{}:
			default:
			}
		}
	}()
	s.keepTold(ctx, conn, held, heard)
}

func (s *Site) keepTold(ctx context.Context, conn *websocket.Conn, held holder, heard <-chan struct{}) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	var told seatState
	var toldAt time.Time
	for box := held.Sandbox(); box != nil; box = held.Sandbox() {
		status := box.Status()
		if state := s.stateOf(box, status); state != told || time.Since(toldAt) >= watchHeartbeat {
			told, toldAt = state, time.Now()
			if state.Now = toldAt; wsjson.Write(ctx, conn, state) != nil {
				return
			}
		}
		select {
		case <-status.Changed:
		case <-ticker.C:
		case <-heard:
			box.Visited()
		case <-ctx.Done():
			return
		}
	}
}
