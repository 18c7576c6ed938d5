package fleet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// ErrNoInner is wrapped by the error of a sandbox in which the inner agent does not run. That
// is every one which an earlier release started, or one that has no process to spare.
var ErrNoInner = errors.New("the sandbox has no inner agent")

const (
	innerStartTime = time.Minute

	// Each start costs a node some work, so there is a rest between two. It doubles while they fail.
	leastInnerRest = time.Second
	mostInnerRest  = time.Minute
)

// An innerStart is one try to start the agent.
type innerStart struct {
	done  chan struct{}
	err   error
	ended time.Time
	rest  time.Duration // after it
}

type innerStarts struct {
	mu   sync.Mutex
	last *innerStart
}

// Inner returns a client of the sandbox's inner agent, which starts that when it must.
func (s *Sandbox) Inner() inner.Client {
	return inner.Client{Dial: s.dialInner, Token: s.Token(innerKey), Pace: func() { time.Sleep(s.frames.Reserve().Delay()) }}
}

// Prepare starts the inner agent of a sandbox that has not had one, while a page that will need it loads.
func (s *Sandbox) Prepare() {
	if s.Status().StartedAt.After(s.fleet.openedAt) && !s.appHasInnersPort() {
		s.innerStartAfter(time.Time{})
	}
}

func (s *Sandbox) appHasInnersPort() bool {
	return s.Profile.App != nil && s.Profile.App.Port == inner.Port
}

func (s *Sandbox) dialInner(ctx context.Context) (net.Conn, error) {
	if s.appHasInnersPort() {
		return nil, fmt.Errorf("%w: its app has that port, %d", ErrNoInner, inner.Port)
	}
	tried := time.Now()
	conn, err := s.Dial(ctx, inner.Port)
	if err == nil || errors.Is(err, sandbox.ErrNotRunning) || ctx.Err() != nil {
		return conn, err
	}
	start := s.innerStartAfter(tried)
	select {
	case <-start.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if start.err != nil {
		return nil, start.err
	}
	return s.Dial(ctx, inner.Port)
}

// innerStartAfter returns a start that had not ended at a moment when nothing listened, or one that has just failed.
func (s *Sandbox) innerStartAfter(moment time.Time) *innerStart {
	s.inner.mu.Lock()
	defer s.inner.mu.Unlock()
	var rest time.Duration
	start := &innerStart{done: make(chan struct{}), rest: leastInnerRest}
	if last := s.inner.last; last != nil {
		if !isClosed(last.done) || last.ended.After(moment) {
			return last
		}
		if rest = last.rest - time.Since(last.ended); rest > 0 && last.err != nil {
			return last
		} else if errors.Is(last.err, ErrNoInner) {
			start.rest = min(2*last.rest, mostInnerRest)
		}
	}
	s.inner.last = start
	time.AfterFunc(rest, func() { s.startInner(start) })
	return start
}

// startInner works under the fleet's context, since a sandbox that is stopping has yet to give up its workspace.
func (s *Sandbox) startInner(start *innerStart) {
	var once sync.Once
	finish := func(err error) {
		once.Do(func() {
			if start.err, start.ended = err, time.Now(); !errors.Is(err, ErrNoInner) {
				start.rest = leastInnerRest
			}
			close(start.done)
		})
	}
	ctx, cancel := context.WithTimeout(s.fleet.ctx, innerStartTime)
	defer cancel()
	said := &greeted{listens: func() { finish(nil) }}
	code, err := s.Exec(ctx, sandbox.Command{Args: []string{inner.Program}, Stdin: strings.NewReader(s.Token(innerKey) + "\n"), Stdout: said, Stderr: said})
	if err == nil {
		err = fmt.Errorf("%w: exit status %d: %s", ErrNoInner, code, inner.Printable(strings.TrimSpace(string(said.tailWriter)), 300))
	}
	finish(err)
}

// greeted spares a caller the wait for the end of the command.
type greeted struct {
	tailWriter
	listens func()
}

func (g *greeted) Write(p []byte) (int, error) {
	n, err := g.tailWriter.Write(p)
	if strings.Contains(string(g.tailWriter), inner.Greeting) {
		g.listens()
	}
	return n, err
}
