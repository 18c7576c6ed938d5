package doctor

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	usualStart  = 3 * time.Second // on a machine for which the doctor's times are enough
	maxSlowness = 20

	// progressEvery is also how long the doctor works without a word.
	progressEvery = 10 * time.Second
)

// A pace is how slow a machine has proved to be, and what the doctor is waiting for.
type pace struct {
	mu       sync.Mutex
	slowest  time.Duration // of the starts so far
	activity string
}

func (p *pace) sawStart(took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.slowest = max(p.slowest, took)
}

// slowness is the factor for every time limit, from 1 up.
func (p *pace) slowness() float64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return min(max(float64(p.slowest)/float64(usualStart), 1), maxSlowness)
}

func (p *pace) scaleTimeout(d time.Duration) time.Duration {
	return time.Duration(float64(d) * p.slowness()).Round(time.Second)
}

func (p *pace) setActivity(activity string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.activity = activity
}

// reportProgress says what a check is doing, until the function that it returns is called.
func (p *pace) reportProgress(ctx context.Context, check string, say func(string)) (stop func()) {
	p.setActivity("checking")
	ctx, cancel := context.WithCancel(ctx)
	var narrating sync.WaitGroup
	narrating.Go(func() {
		for began := time.Now(); pause(ctx, progressEvery) == nil; {
			p.mu.Lock()
			activity := p.activity
			p.mu.Unlock()
			say(fmt.Sprintf("....  %-9s  %s (%v)", check, activity, time.Since(began).Round(time.Second)))
		}
	})
	return func() {
		cancel()
		narrating.Wait()
	}
}
