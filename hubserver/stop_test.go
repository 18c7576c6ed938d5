package hubserver_test

import (
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func answerAfter(w http.ResponseWriter, r *http.Request) {
	delay, _ := time.ParseDuration(r.URL.RawQuery)
	select {
	case <-time.After(delay):
		_, _ = io.WriteString(w, "done")
	case <-r.Context().Done():
	}
}

// stopping begins to stop the hub, and tells how long that took.
func stopping(h *hubtest.Hub) <-chan time.Duration {
	synctest.Wait()
	began, took := time.Now(), make(chan time.Duration, 1)
	go func() {
		h.Stop()
		took <- time.Since(began)
	}()
	synctest.Wait()
	return took
}

func statusOf(b *hubtest.Browser, url string) <-chan int {
	status := make(chan int, 1)
	go func() {
		defer close(status)
		if resp, err := b.Client.Get(url); err == nil {
			_ = resp.Body.Close()
			status <- resp.StatusCode
		}
	}()
	return status
}

func TestAStoppingHubFinishesWhatItHasBegunAndServesMeanwhile(t *testing.T) {
	inBubble(t, withApp(lab, answerAfter), func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		early := statusOf(b, h.URL+b.Prefix+"?10s")
		took := stopping(h)
		time.Sleep(9 * time.Second)
		late := statusOf(b, h.URL+b.Prefix+"?4s")
		if early, late, took := <-early, <-late, <-took; early != 200 || late != 200 || took > 14*time.Second {
			t.Errorf("got %d and %d, and the stop took %v", early, late, took)
		}
	})
}

func TestAnEndlessRequestHoldsUpAStopOnlySoLong(t *testing.T) {
	inBubble(t, withApp(lab, answerAfter), func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		endless := statusOf(b, h.URL+b.Prefix+"?1h")
		if took := <-stopping(h); took > 21*time.Second || <-endless != 0 {
			t.Errorf("the stop took %v", took)
		}
	})
}

func TestRequestsThatOnlyWaitDoNotHoldUpAStop(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		h.Memory.Hold(sandbox.Starting)
		b := h.Browser()
		b.Login(hubtest.Key)
		job, err := h.API.SubmitJob(t.Context(), api.JobSpec{Command: []string{"true"}})
		must(t, err)
		waited := make(chan error)
		go func() {
			_, err := h.API.Job(t.Context(), job.ID, time.Minute)
			waited <- err
		}()
		go b.Do("GET", "/hub/progress", "")
		if took := <-stopping(h); took > time.Second {
			t.Errorf("the stop took %v", took)
		}
		must(t, <-waited)
	})
}
