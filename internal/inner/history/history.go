// Package history keeps what a shell wrote, so that a terminal can catch up with it.
//
// It emulates no screen, which would take some 100 bytes a character and slow a flood of
// output. It keeps the output itself, and apart from that the state which outlasts it.
package history

import (
	"bytes"
	"slices"
)

// How many bytes are kept.
const (
	Backlog    = 256 << 10 // for terminals that are following
	scrollback = 256 << 10
	fullScreen = 128 << 10
)

const (
	keypadMode    = 66
	altScreenMode = 1049
)

var (
	altScreenModes = []int{47, 1047, altScreenMode}

	// These change nothing on the screen: keys, the cursor's looks, the mouse, focus and pastes.
	inputModes = []int{1, 9, 12, 25, keypadMode, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 1016, 2004}
)

// A History is that of one shell.
type History struct {
	live      ring // all but the questions
	main, alt ring // what was drawn on each screen
	onAlt     bool
	modes     []setting // of inputModes, the latest last
	partial   []byte    // an escape sequence that has not ended
}

type setting struct {
	mode int
	set  bool
}

// A Question is for one terminal, once. If it were replayed, the answer would land in a later program.
type Question struct {
	Position int64
	Text     []byte
}

// New returns an empty History.
func New() *History {
	return &History{live: ring{size: Backlog}, main: ring{size: scrollback}, alt: ring{size: fullScreen}}
}

// Add takes in output, and returns the questions that it has taken out.
func (h *History) Add(p []byte) (questions []Question) {
	if len(h.partial) > 0 {
		p, h.partial = append(h.partial, p...), nil
	}
	for len(p) > 0 {
		n := bytes.IndexByte(p, esc)
		if n < 0 {
			n = len(p)
		}
		if n > 0 {
			h.live.write(p[:n])
			h.screen().write(p[:n])
		} else if n = sequenceLength(p); n == 0 {
			h.partial = slices.Clone(p)
			break
		} else if isQuestion(p[:n]) {
			questions = append(questions, Question{h.live.end, slices.Clone(p[:n])})
		} else {
			h.live.write(p[:n])
			h.follow(p[:n])
		}
		p = p[n:]
	}
	return questions
}

func (h *History) screen() *ring {
	if h.onAlt {
		return &h.alt
	}
	return &h.main
}

func (h *History) follow(sequence []byte) {
	modes, set := privateModes(sequence)
	switch string(sequence) {
	case "\x1b=", "\x1b>":
		modes, set = []int{keypadMode}, sequence[1] == '='
	case "\x1bc": // a full reset
		h.onAlt, h.modes = false, nil
		h.alt.clear()
		h.main.clear()
		return
	case "\x1b[!p": // a soft one, which leaves the mouse
		h.modes = slices.DeleteFunc(h.modes, func(s setting) bool { return slices.Contains([]int{1, 25, keypadMode, 1004, 2004}, s.mode) })
		return
	}
	if modes == nil {
		h.screen().write(sequence)
	}
	for _, mode := range modes {
		switch {
		case slices.Contains(inputModes, mode):
			h.modes = append(slices.DeleteFunc(h.modes, func(s setting) bool { return s.mode == mode }), setting{mode, set})
		case !slices.Contains(altScreenModes, mode):
			h.screen().write(appendMode(nil, mode, set))
		case h.onAlt != set:
			h.onAlt = set
			h.alt.clear()
		}
	}
}

// End is the position after all that has been added.
func (h *History) End() int64 { return h.live.end }

// Has reports whether a terminal at a position can go on from there.
func (h *History) Has(position int64) bool {
	return h.live.start() <= position && position <= h.live.end
}

// AppendBetween appends the output between two positions that it Has.
func (h *History) AppendBetween(dst []byte, from, to int64) []byte {
	return h.live.appendRange(dst, from, to)
}

// Replay returns what brings a new terminal to End. Unless that is whole, a program that
// has filled the screen must draw it again.
func (h *History) Replay() (text []byte, whole bool) {
	text = make([]byte, 0, len(h.main.data)+len(h.alt.data)+256)
	for _, s := range h.modes {
		text = appendMode(text, s.mode, s.set)
	}
	text = appendScreen(text, &h.main)
	if h.onAlt {
		text = appendScreen(appendMode(text, altScreenMode, true), &h.alt)
	}
	return text, h.screen().start() == 0
}

// appendScreen leaves out the rest of a line or a sequence whose start is lost.
func appendScreen(dst []byte, r *ring) []byte {
	begin := len(dst)
	dst = r.appendRange(dst, r.start(), r.end)
	if r.start() == 0 {
		return dst
	}
	return slices.Delete(dst, begin, begin+max(bytes.IndexAny(dst[begin:], "\n\x1b"), 0))
}
