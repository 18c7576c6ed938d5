// Package shelltest types into a shell of the inner agent, and reads what it shows.
package shelltest

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/inner"
)

// Patience turns a hang into a failure. It says nothing about speed.
var Patience = 2 * time.Minute

// A Screen is a viewer that reads all the time.
type Screen struct {
	*inner.View
	t testing.TB

	mu      sync.Mutex
	changed sync.Cond
	state   State
	text    strings.Builder
}

// State is what a Screen has been told.
type State struct {
	Text     string
	Position int64
	ID       string
	Size     inner.Size
	Dropped  bool
	Exited   bool
	Err      error
}

// Attach shows a shell until the test ends.
func Attach(t testing.TB, client inner.Client, viewer inner.Viewer) *Screen {
	t.Helper()
	view, err := client.Attach(t.Context(), viewer)
	if err != nil {
		t.Fatal(err)
	}
	s := &Screen{View: view, t: t}
	s.changed.L = &s.mu
	go func() {
		for s.take(view.Next()) {
		}
	}()
	return s
}

func (s *Screen) take(output inner.Output, event inner.Event, err error) (more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.changed.Broadcast()
	if output != nil {
		s.text.Write(output.Text())
		s.state.Text, s.state.Position = s.text.String(), output.Position()
	} else if event.ID != "" {
		s.state.ID, s.state.Size, s.state.Dropped = event.ID, event.Size, s.state.Dropped || event.Dropped
	}
	s.state.Exited, s.state.Err = event.Exited, err
	return err == nil && !event.Exited
}

// Type sends keys.
func (s *Screen) Type(keys string) {
	s.t.Helper()
	if _, err := s.Write([]byte(keys)); err != nil {
		s.t.Fatal(err)
	}
}

// Run types a line, and waits for text.
func (s *Screen) Run(line, text string) State {
	s.t.Helper()
	s.Type(line + "\r")
	return s.Await(text)
}

// Await waits until the screen has shown text.
func (s *Screen) Await(text string) State {
	s.t.Helper()
	searched := 0
	return s.Until(text, func(now State) bool {
		defer func() { searched = max(len(now.Text)-len(text), 0) }()
		return strings.Contains(now.Text[searched:], text)
	})
}

// Until waits for a state, which what describes.
func (s *Screen) Until(what string, reached func(State) bool) State {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	deadline := time.Now().Add(Patience)
	defer time.AfterFunc(Patience, s.changed.Broadcast).Stop()
	for ; !reached(s.state); s.changed.Wait() {
		if now := s.state; now.Err != nil || now.Exited || !time.Now().Before(deadline) {
			s.t.Fatalf("no %q (exited: %v, %v); the screen ends in %q", what, now.Exited, now.Err, now.Text[max(len(now.Text)-500, 0):])
		}
	}
	return s.state
}
