package sandboxtest

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// An interaction is an Exec under way, whose stdin stays open.
type interaction struct {
	stdin  io.Writer
	cancel context.CancelFunc

	done chan struct{}
	code int
	err  error

	mu     sync.Mutex
	screen strings.Builder
}

func (h hub) interact(t *testing.T, id string, terminal *sandbox.Terminal, script string) *interaction {
	ctx, cancel := context.WithCancel(t.Context())
	stdin, typing := io.Pipe()
	t.Cleanup(func() { _ = typing.Close() })
	s := &interaction{stdin: typing, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		s.code, s.err = h.Exec(ctx, id, sandbox.Command{
			Args: []string{"sh", "-c", script}, Stdin: stdin, Stdout: s, Terminal: terminal,
		})
	}()
	return s
}

func (s *interaction) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.screen.Write(p)
}

// press does not wait, so that a runner that never reads fails instead of hanging.
func (s *interaction) press(keys string) {
	go func() { _, _ = io.WriteString(s.stdin, keys) }()
}

func (s *interaction) awaitText(t *testing.T, text string) {
	t.Helper()
	eventually(t, func(context.Context) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if screen := s.screen.String(); !strings.Contains(screen, text) {
			return fmt.Errorf("the output %q lacks %q", screen, text)
		}
		return nil
	})
}

func (s *interaction) wait(t *testing.T) (int, error) {
	t.Helper()
	select {
	case <-s.done:
	case <-patiently(t).Done():
		t.Fatal("Exec did not return")
	}
	return s.code, s.err
}
