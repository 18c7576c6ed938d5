package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	logInterval = 500 * time.Millisecond

	// leastOverlap is too long to be chance.
	leastOverlap = 256

	skipped = "\n[sandhub: output may have been skipped here]\n"
)

// Log writes the end of the sandbox's output and, to follow it, all that comes until it has ended.
// Runners keep only that end, so it is asked for again and again.
func (s *Sandbox) Log(ctx context.Context, follow bool, write func([]byte) error) error {
	var seen []byte
	for {
		status := s.Status()
		output, err := s.fleet.Runner.Output(ctx, s.ID)
		switch gone := errors.Is(err, sandbox.ErrNotRunning) || isErrorOf[*sandbox.Failure](err); {
		case gone && status.Reason != nil && status.Reason.Output != "":
			output = []byte(status.Reason.Output)
		case gone, err != nil && follow && seen != nil: // its node may be back
			output = seen
		case err != nil:
			return err
		}
		if err := write(addedTo(seen, output)); err != nil || !follow || status.State == api.StateEnded {
			return err
		}
		seen = append([]byte{}, output...)
		select {
		case <-time.After(logInterval):
		case <-status.Changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// addedTo returns what is new in the end of some output, given an earlier end of it.
func addedTo(earlier, later []byte) []byte {
	shared := overlap(earlier, later)
	if shared < min(len(earlier), len(later), leastOverlap) {
		return append([]byte(skipped), later...)
	}
	return later[shared:]
}

// overlap is the length of the longest end of a that b begins with, by Knuth, Morris and Pratt.
func overlap(a, b []byte) int {
	fallback := make([]int, len(b)+1)
	step := func(matched int, next byte) int {
		for matched > 0 && (matched == len(b) || b[matched] != next) {
			matched = fallback[matched]
		}
		if matched < len(b) && b[matched] == next {
			matched++
		}
		return matched
	}
	for i := 1; i < len(b); i++ {
		fallback[i+1] = step(fallback[i], b[i])
	}
	matched := 0
	for _, next := range a {
		matched = step(matched, next)
	}
	return matched
}
