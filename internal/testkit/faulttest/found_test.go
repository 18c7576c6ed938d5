package faulttest_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
)

func (w world) submit() api.Job {
	w.t.Helper()
	job, err := w.hub.API.SubmitJob(w.t.Context(), api.JobSpec{Command: []string{"echo", "done"}})
	if err != nil {
		w.t.Fatal(err)
	}
	return job
}

func TestAJobWaitsForANodeThatCannotBeReached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.setCutOff(true)
		job := w.submit()
		time.Sleep(time.Minute)
		w.setCutOff(false)
		if job, err := w.hub.API.Job(t.Context(), job.ID, time.Minute); err != nil || job.Output != "done\n" {
			t.Errorf("got %+v, %v", job.Reason, err)
		}
	})
}

func TestASandboxThatNoHubSawStartHasAUsageRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		w.Hold(sandbox.Starting)
		job := w.submit()
		time.Sleep(time.Second)
		w.without(w.hub.Kill)
		w.End(w.Specs()[0].ID, sandbox.Failure{Cause: sandbox.Lost})
		w.hub.Restart()
		job, _ = w.hub.API.Job(t.Context(), job.ID, time.Minute)
		time.Sleep(time.Second)
		if usage, err := w.hub.API.Usage(t.Context(), 1); err != nil || len(usage.Sessions) != 1 || usage.Sessions[0].Sandbox != job.Sandbox {
			t.Errorf("got %+v, %v", usage.Sessions, err)
		}
	})
}
