package admin

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	gaugeInterval = 3 * time.Second
	gaugeTimeout  = 20 * time.Second
	gaugePatience = 500 * time.Millisecond
)

// gauges are what only the nodes can tell. They are read while an admin looks,
// in the background, so that a slow node never holds up the panel.
type gauges struct {
	mu      sync.Mutex
	reading bool
	last    readings
}

// readings are never changed once they are the last.
type readings struct {
	at          time.Time
	usage       map[string]consumption // by sandbox id
	capacity    []api.Capacity
	capacityErr error
	nodes       []api.Node
}

type consumption struct {
	sandbox.Stats
	at    time.Time
	cores float64 // since the reading before, or since it started
}

// read returns the last readings, after a moment's wait for newer ones.
func (s *Site) read(boxes []*fleet.Sandbox) readings {
	g := &s.gauges
	g.mu.Lock()
	if last := g.last; !g.reading && time.Since(last.at) >= gaugeInterval {
		g.reading = true
		done := make(chan struct{})
		s.working.Go(func() {
			defer close(done)
			next := s.measure(boxes, last)
			g.mu.Lock()
			defer g.mu.Unlock()
			g.last, g.reading = next, false
		})
		g.mu.Unlock()
		select {
		case <-done:
		case <-time.After(gaugePatience):
		}
		g.mu.Lock()
	}
	defer g.mu.Unlock()
	return g.last
}

func (s *Site) measure(boxes []*fleet.Sandbox, last readings) readings {
	ctx, cancel := context.WithTimeout(s.ctx, gaugeTimeout)
	defer cancel()
	next := readings{usage: map[string]consumption{}}
	var mu sync.Mutex
	var asking errgroup.Group
	asking.SetLimit(8)
	if s.Fleet.CountsRoom() {
		asking.Go(func() error {
			next.capacity, next.capacityErr = s.Fleet.Capacity(ctx)
			return nil
		})
	}
	asking.Go(func() error {
		next.nodes, _ = s.Fleet.Nodes(ctx) // capacityErr tells of an outage
		return nil
	})
	for _, box := range boxes {
		asking.Go(func() error {
			stats, err := box.Stats(ctx)
			if err != nil {
				return nil // it has just ended, or its node is away: the panel shows a dash
			}
			before, known := last.usage[box.ID]
			if !known {
				before.at = box.Record().CreatedAt
			}
			mu.Lock()
			defer mu.Unlock()
			next.usage[box.ID] = consumption{stats, time.Now(), max(0, (stats.CPUTime-before.CPUTime).Seconds()) / max(time.Since(before.at).Seconds(), 0.1)}
			return nil
		})
	}
	_ = asking.Wait()
	next.at = time.Now()
	return next
}
