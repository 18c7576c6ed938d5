package history

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func replayOf(outputs ...string) (string, bool) {
	h := New()
	for _, output := range outputs {
		h.Add([]byte(output))
	}
	text, whole := h.Replay()
	return string(text), whole
}

func TestReplay(t *testing.T) {
	for name, c := range map[string]struct{ output, want string }{
		"text and colours":          {"a\x1b[31mb\r\n", "a\x1b[31mb\r\n"},
		"an editor that has left":   {"$ vi\r\n\x1b[?1049hfile\x1b[?1049l$ ", "$ vi\r\n$ "},
		"an editor that is open":    {"$ vi\r\n\x1b[?1049h\x1b[?1;2004hfile", "\x1b[?1h\x1b[?2004h$ vi\r\n\x1b[?1049hfile"},
		"only a mode's last change": {"\x1b[?25l\x1b=\x1b[?25h", "\x1b[?66h\x1b[?25h"},
		"a mode that draws":         {"a\x1b[?7lb", "a\x1b[?7lb"},
		"questions":                 {"a\x1b[6n\x1b[>c\x1b]11;?\a\x1bP+q544e\x1b\\\x1b[?12$pb", "ab"},
		"a reset":                   {"\x1b[?1000h\x1b[?1049hgone\x1bcnew", "new"},
		"a string that never ends":  {"\x1b]0;binary\n$ ", "\x1b]0;binary\n$ "},
	} {
		if got, whole := replayOf(c.output); got != c.want || !whole {
			t.Errorf("%s: got %q, %v, want %q", name, got, whole, c.want)
		}
	}
}

func TestAnEditorThatOutwritesTheBufferKeepsItsModesAndTheScrollback(t *testing.T) {
	flood := strings.Repeat("\x1b[5;5Hredrawn", fullScreen)
	got, whole := replayOf("earlier\r\n\x1b[?1049h\x1b[?1000h", flood)
	if want := "\x1b[?1000hearlier\r\n\x1b[?1049h\x1b[5;5H"; whole || !strings.HasPrefix(got, want) || len(got) > fullScreen+len(want) {
		t.Errorf("got %.60q, of %d bytes, %v", got, len(got), whole)
	}
	if got, whole := replayOf("earlier\r\n\x1b[?1049h", flood, "\x1b[?1049l$ "); got != "earlier\r\n$ " || !whole {
		t.Errorf("once it has left: got %.60q", got)
	}
}

func TestHowOutputIsSplitChangesNothing(t *testing.T) {
	pieces := []string{"text", "é", "\r\n", "\x1b", "[", "]", "?", "1049", "25", ";", "h", "l", "m", "6n", "\a", "\\", "P", "=", "(B", "\x1b[?", "\x1b["}
	random := rand.New(rand.NewPCG(3, 4))
	describe := func(output []byte, most int) string {
		h := New()
		var questions []Question
		for len(output) > 0 {
			n := min(len(output), 1+random.IntN(most))
			questions, output = append(questions, h.Add(output[:n])...), output[n:]
		}
		replay, _ := h.Replay()
		return fmt.Sprintf("%q %q %v", h.AppendBetween(nil, 0, h.End()), replay, questions)
	}
	for range 3000 {
		var output []byte
		for range random.IntN(30) {
			output = append(output, pieces[random.IntN(len(pieces))]...)
		}
		if whole, split := describe(output, 1<<30), describe(output, 3); whole != split {
			t.Fatalf("%q gives\n%s, but in parts\n%s", output, whole, split)
		}
	}
}

func TestARingHasTheLastBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	r, all := ring{size: 100}, []byte(nil)
	for i := range 2000 {
		part := bytes.Repeat([]byte{byte(i)}, random.IntN(1+i%250))
		r.write(part)
		all = append(all, part...)
		from := r.start() + random.Int64N(r.end-r.start()+1)
		if got := r.appendRange(nil, from, r.end); !bytes.Equal(got, all[from:]) || len(r.data) != min(len(all), 100) || cap(r.data) > 100 {
			t.Fatalf("from %d of %d: got %v", from, len(all), got)
		}
	}
}
