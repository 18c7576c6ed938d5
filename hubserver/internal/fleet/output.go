package fleet

import (
	"context"
	"errors"

	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const outputMissing = "Its output could not be fetched from its node."

// keepJobOutput fetches what a job has written, unless that came with its end.
func (s *Sandbox) keepJobOutput() {
	status := s.Status()
	reason := *status.Reason
	ended := reason.Cause == string(sandbox.Exited) || reason.Cause == string(sandbox.OutOfMemory)
	if status.Use.Kind != store.JobKind || status.StartedAt.IsZero() || reason.Output != "" || (ended && reason.Unsaved == "") {
		return
	}
	patience := nodePatience
	if !ended {
		patience = probeTimeout // it runs on meanwhile
	}
	ctx, cancel := context.WithTimeout(s.fleet.ctx, patience)
	defer cancel()
	var output []byte
	err := s.retryWhilePresent(ctx, "fetch a job's output", isErrorOf[*sandbox.Failure], func() (err error) {
		output, err = s.fleet.Runner.Output(ctx, s.ID)
		return err
	})
	if failure, ok := errors.AsType[*sandbox.Failure](err); ok && ended {
		reason = *s.reasonFor(failure) // only its node knew that it did not end by itself
	}
	if reason.Output, reason.Unsaved = tail(string(output), sandbox.MaxOutput), ""; err != nil {
		reason.Unsaved = outputMissing
	}
	s.update(func(next *Status) { next.Reason = &reason })
	s.saveOrLog()
}
