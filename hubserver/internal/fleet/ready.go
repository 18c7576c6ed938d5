package fleet

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/kernel"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	// startTimeout does not count time spent waiting for room or for an image.
	startTimeout = 5 * time.Minute
	probeTimeout = 30 * time.Second

	// pacedTime is how long an app that is not ready counts as a start under way,
	// so that a broken one does not stall every workshop.
	pacedTime = 15 * time.Second
)

// awaitReady reports whether the sandbox became fit to use. No event says that
// an app has begun to listen, so this is the one thing that the hub polls. It
// begins before the runner reports Running, which on Nomad comes late.
func (s *Sandbox) awaitReady() bool {
	began := time.Now()
	for s.ctx.Err() == nil {
		status := s.Status()
		var again <-chan time.Time
		if status.Phase == sandbox.Blocked || status.Phase == sandbox.Pulling {
			began = time.Time{}
		} else {
			if began.IsZero() {
				began = time.Now()
			}
			err := s.probePaced(status, pacedTime-time.Since(began))
			if err == nil {
				return true
			}
			waited := time.Since(began)
			if waited > pacedTime {
				s.yieldTurnIfRunning()
			}
			if waited > startTimeout {
				s.stopAsNeverReady(err)
			}
			// Pauses in proportion to the wait keep the delay that they add to a twentieth.
			again = time.After(min(max(waited/20, time.Millisecond), 250*time.Millisecond))
		}
		select {
		case <-again:
		case <-status.Changed:
		case <-s.ctx.Done():
		}
	}
	return false
}

// probePaced steps aside when the time left is over, since a silent app holds the probe for longer.
func (s *Sandbox) probePaced(status *Status, left time.Duration) error {
	if left > 0 {
		defer time.AfterFunc(left, s.yieldTurnIfRunning).Stop()
	} else {
		s.yieldTurnIfRunning() // in a synctest bubble, timers that are already due can crash the race detector
	}
	return s.probe(status)
}

func (s *Sandbox) yieldTurnIfRunning() {
	if s.Status().Phase == sandbox.Running {
		s.yieldTurn()
	}
}

// yieldTurn lets the next in line start while this one waits.
func (s *Sandbox) yieldTurn() {
	if !s.slow.Swap(true) {
		s.fleet.recheckLine()
	}
}

func (s *Sandbox) probe(status *Status) error {
	app := s.Profile.App
	if status.Use.Kind == store.KernelKind {
		conn, err := s.Dial(s.ctx, kernel.Ports[kernel.Shell])
		if err != nil {
			return err
		}
		return conn.Close()
	}
	if app == nil || status.Use.Kind != store.SeatKind {
		if status.Phase != sandbox.Running {
			return sandbox.ErrNotRunning
		}
		return nil
	}
	prefix := s.Prefix
	if app.StripPrefix {
		prefix = "/"
	}
	ctx, cancel := context.WithTimeout(s.ctx, probeTimeout)
	defer cancel()
	resp, err := s.get(ctx, prefix+app.ReadyPath, nil)
	if err != nil {
		return fmt.Errorf("port %d: %w", app.Port, err)
	}
	_ = resp.Body.Close()
	if resp.StatusCode >= http.StatusInternalServerError || (app.StrictReady && resp.StatusCode >= http.StatusBadRequest) {
		return fmt.Errorf("%s answered %d", resp.Request.URL.Path, resp.StatusCode)
	}
	return nil
}

// get asks the app something on the hub's own behalf.
func (s *Sandbox) get(ctx context.Context, path string, header http.Header) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost"+path, nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(req.Header, header)
	transport := http.Transport{
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return s.DialApp(ctx) },
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: 64 << 10,
	}
	return transport.RoundTrip(req)
}

func (s *Sandbox) stopAsNeverReady(last error) {
	reason := NeverReady.because(fmt.Sprintf(
		"It was not ready after %v (%v). An app must listen on $PORT, and in a container on all addresses.", startTimeout, last))
	if output, err := s.fleet.Runner.Output(s.ctx, s.ID); err == nil {
		reason.Output = tail(string(output), keptOutput)
	}
	s.beginStop(reason)
}
