package hubserver_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// quietEnds reports ends as a runner does whose node's agent is away.
type quietEnds struct{ *folders }

func (r quietEnds) Watch(ctx context.Context, report func(sandbox.Status)) {
	r.folders.Watch(ctx, func(status sandbox.Status) {
		if status.Failure != nil {
			status.Failure = &sandbox.Failure{Cause: status.Failure.Cause, OutputMissing: true}
		}
		report(status)
	})
}

func TestAJobsOutputIsWaitedForOrSaidToBeMissing(t *testing.T) {
	for outage, want := range map[time.Duration]string{45 * time.Second: "hi\n", 5 * time.Minute: "hi\n", time.Hour: ""} {
		synctest.Test(t, func(t *testing.T) {
			runner := quietEnds{newFolders(t)}
			h := hubtest.Start(t, hubtest.Options{Runner: runner})
			job, err := h.API.SubmitJob(t.Context(), api.JobSpec{Code: "print('hi')"})
			must(t, err)
			synctest.Wait()
			runner.away.Store(true)
			runner.End(runner.Specs()[0].ID, sandbox.Failure{Cause: sandbox.Exited, Output: "hi\n"})
			time.Sleep(10 * time.Second)
			h.Restart()
			time.Sleep(outage)
			runner.away.Store(false)
			job, err = h.API.Job(t.Context(), job.ID, time.Minute)
			must(t, err)
			if job.ExitCode == nil || job.Output != want || (job.Reason.Unsaved == "") != (want != "") {
				t.Errorf("after %v, got %q and %+v", outage, job.Output, job.Reason)
			}
		})
	}
}
