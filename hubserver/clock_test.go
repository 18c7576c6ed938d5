package hubserver_test

import (
	"testing"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func TestAStepOfTheClockEndsNothingAndSuspendsNothing(t *testing.T) {
	for _, step := range []time.Duration{time.Hour, -time.Hour} {
		for _, restart := range []bool{false, true} {
			inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
				define(t, h, api.ProfileSpec{IdleTimeout: new(600.0)}, api.WorkshopSpec{})
				h.Join()
				job, err := h.API.SubmitJob(t.Context(), api.JobSpec{Code: "1"})
				must(t, err)
				time.Sleep(10 * time.Second)
				h.StepClock(step)
				if time.Sleep(time.Minute); restart {
					h.Restart()
				}
				if idle := time.Now().Add(step).Sub(*h.Sandboxes()[0].ActiveAt); idle != 70*time.Second {
					t.Errorf("after a step of %v, it seems to be idle for %v", step, idle)
				}
				time.Sleep(45 * time.Second)
				expectRunning(t, h, 2)
				time.Sleep(10 * time.Second)
				if job, _ = h.API.Job(t.Context(), job.ID, 0); job.Reason == nil || job.Reason.Cause != "max-runtime" {
					t.Errorf("after a step of %v, got %+v", step, job)
				}
				time.Sleep(7 * time.Minute)
				expectRunning(t, h, 1)
				time.Sleep(time.Minute)
				expectRunning(t, h, 0)
			})
		}
	}
}

func TestAnEditOnlyLengthensTheLifetimeOfALiveSeat(t *testing.T) {
	for name, c := range map[string]struct {
		edited *float64
		lives  time.Duration
	}{"raised": {new(1200.0), 20 * time.Minute}, "lowered": {new(60.0), 10 * time.Minute}, "removed": {nil, 90 * time.Minute}} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
				define(t, h, api.ProfileSpec{MaxLifetime: new(600.0)}, api.WorkshopSpec{})
				h.Join()
				define(t, h, api.ProfileSpec{MaxLifetime: c.edited}, api.WorkshopSpec{})
				define(t, h, api.ProfileSpec{MaxLifetime: new(600.0)}, api.WorkshopSpec{})
				h.Restart()
				time.Sleep(c.lives - time.Second)
				expectRunning(t, h, 1)
				time.Sleep(2 * time.Second)
				expectRunning(t, h, 0)
			})
		})
	}
}
