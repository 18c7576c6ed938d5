package agent

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/inner/history"
)

const (
	// window is how far ahead of a paced viewer the agent sends, and so how much follows a Ctrl-C.
	window = 256 << 10

	mostText      = inner.MaxData - inner.PositionSize
	mostQuestions = 512 // a program may ask for each of 256 colours

	// After a short piece that is no echo, output gathers for a moment. A loop that
	// writes a byte at a time would else outrun inner.MaxFrameRate.
	shortPiece = 8 << 10
	gatherTime = 2 * time.Millisecond

	resetTerminal = "\x1bc"
)

// A viewer follows one shell, whose mutex guards it.
type viewer struct {
	shell *shell
	size  inner.Size // that it would like
	paced bool

	blank      bool  // its terminal shows nothing yet
	sent, seen int64 // positions
	behind     bool  // the output does not wait for it
	questions  []history.Question

	told    inner.Event // its shell's id and size, as it has them
	dropped bool        // it is yet to hear of that
	left    bool

	hasTyped atomic.Bool // since its last output
}

func (s *shell) addViewer(want inner.Viewer) *viewer {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := &viewer{shell: s, size: cmp.Or(want.Size, s.size), paced: want.Paced, sent: want.Position, seen: want.Position}
	if want.ID == "" {
		if v.blank, v.sent, v.seen = true, 0, 0; s.history.End() > 0 {
			v.sent = inner.Replaying
		}
	}
	v.behind = !s.history.Has(v.sent)
	s.viewers = append(s.viewers, v)
	s.followLeader()
	return v
}

func (v *viewer) leave() {
	s := v.shell
	s.mu.Lock()
	defer s.mu.Unlock()
	v.left = true
	s.viewers = slices.DeleteFunc(s.viewers, func(other *viewer) bool { return other == v })
	s.followLeader()
	s.changed.Broadcast()
}

// lead needs the shell's mutex.
func (v *viewer) lead() {
	s := v.shell
	if s.viewers[len(s.viewers)-1] != v {
		s.viewers = append(slices.DeleteFunc(s.viewers, func(other *viewer) bool { return other == v }), v)
	}
	s.followLeader()
}

func (v *viewer) typed(keys []byte) {
	s := v.shell
	s.mu.Lock()
	v.lead()
	s.mu.Unlock()
	v.hasTyped.Store(true)
	if !s.keyboard.press(keys) {
		s.mu.Lock()
		defer s.mu.Unlock()
		v.dropped = true
		s.changed.Broadcast()
	}
}

func (v *viewer) control(c inner.Control) {
	s := v.shell
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.Size.Cols > 0 && c.Size.Rows > 0 {
		v.size = c.Size
		v.lead()
	}
	if c.Seen != nil {
		v.seen = max(v.seen, min(*c.Seen, v.sent))
		s.changed.Broadcast()
	}
}

// ask needs the shell's mutex.
func (v *viewer) ask(questions []history.Question) {
	v.questions = append(v.questions, questions[:min(len(questions), mostQuestions-len(v.questions))]...)
}

// send writes all that the viewer is to get, until it leaves or the shell ends.
func (v *viewer) send(to *inner.Frames) {
	var buffer []byte
	for {
		event, text, position := v.next(buffer[:0])
		if event != nil && (to.Send(event) != nil || event.Exited) {
			return
		}
		if len(text) <= mostText { // a replay's memory is let go
			buffer = text
		}
		gather := len(text) > 0 && !v.hasTyped.Swap(false) && len(text) < shortPiece
		for len(text) > 0 {
			part, at := text[:min(len(text), mostText)], position
			if text = text[len(part):]; len(text) > 0 {
				at = inner.Replaying
			}
			var prefix [inner.PositionSize]byte
			binary.BigEndian.PutUint64(prefix[:], uint64(at))
			if to.SendData(prefix[:], part) != nil {
				return
			}
		}
		if gather {
			time.Sleep(gatherTime)
		}
	}
}

// next waits for an event, or for text and the position after it.
func (v *viewer) next(buffer []byte) (event *inner.Event, text []byte, position int64) {
	s := v.shell
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; !v.left; s.changed.Wait() {
		if now := (inner.Event{ID: s.id, Size: s.size}); v.told != now || v.dropped {
			v.told = now
			now.Dropped, v.dropped = v.dropped, false
			return &now, buffer, 0
		}
		caughtUp := v.sent == s.history.End() && len(v.questions) == 0
		switch {
		case caughtUp && s.ended:
			return &inner.Event{Exited: true}, buffer, 0
		case caughtUp:
			v.behind = false
		case v.paced && v.sent-v.seen >= window:
		case s.history.Has(v.sent):
			text = v.advance(buffer)
			return nil, text, v.sent
		default:
			text = v.replay()
			return nil, text, v.sent
		}
	}
	return &inner.Event{Exited: true}, buffer, 0 // which nobody reads
}

func (v *viewer) advance(text []byte) []byte {
	s := v.shell
	to := min(s.history.End(), v.sent+mostText/2)
	var question []byte
	if len(v.questions) > 0 && v.questions[0].Position <= to {
		to, question, v.questions = v.questions[0].Position, v.questions[0].Text, v.questions[1:]
	}
	text = append(s.history.AppendBetween(text, v.sent, to), question...)
	v.sent, v.blank, v.behind = to, false, v.behind && to < s.history.End()
	s.changed.Broadcast()
	return text
}

func (v *viewer) replay() []byte {
	s := v.shell
	text, whole := s.history.Replay()
	if !whole {
		s.askForRedraw()
	}
	if !v.blank || len(text) == 0 {
		text = append([]byte(resetTerminal), text...)
	}
	// Whoever asked may be waiting still, but only for the last answers.
	v.questions = slices.DeleteFunc(v.questions, func(q history.Question) bool { return q.Position < s.history.End() })
	v.sent, v.seen, v.blank = s.history.End(), s.history.End()-window, false
	s.changed.Broadcast()
	return text
}
