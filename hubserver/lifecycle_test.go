package hubserver_test

import (
	"bufio"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// slowApp answers 503 until it is ready.
func slowApp(ready *atomic.Bool) func(sandbox.Spec) http.Handler {
	return func(sandbox.Spec) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if !ready.Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		})
	}
}

func TestTheWaitingPageNamesThePhase(t *testing.T) {
	var ready atomic.Bool
	inBubble(t, hubtest.Options{Config: lab, App: slowApp(&ready)}, func(t *testing.T, h *hubtest.Hub) {
		h.Memory.SetCapacity(0)
		release := h.Memory.Hold(sandbox.Pulling)
		b := h.Browser()
		b.Login(hubtest.Key).Expect(t, 202, "You are 1st in line")
		b.Do("POST", b.Prefix+"api", "{}").Expect(t, 503)

		stream, err := b.Client.Get(h.URL + "/hub/progress")
		if err != nil {
			t.Fatal(err)
		}
		defer stream.Body.Close()
		events := bufio.NewScanner(stream.Body)
		await := func(want string) {
			t.Helper()
			for range 20 {
				if events.Scan(); strings.Contains(events.Text(), want) {
					return
				}
			}
			t.Fatalf("no event said %q", want)
		}
		await("1st in line")
		h.Memory.SetCapacity(1)
		await("Pulling the image")
		b.Open(b.Prefix).Expect(t, 202, "The first time can take")
		release()
		await("Waiting for the app")
		ready.Store(true)
		await(`"done":true`)
		b.Open(b.Prefix).Expect(t, 200)
	})
}

func TestTheOwnerIsToldWhyAndCanStartAgain(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		for want, failure := range map[string]sandbox.Failure{
			"ran out of memory":  {Cause: sandbox.OutOfMemory},
			"exited with code 3": {Cause: sandbox.Exited, ExitCode: 3},
			"&lt;b&gt;boom":      {Cause: sandbox.Exited, ExitCode: 1, Output: "<b>boom"},
			"was lost":           {Cause: sandbox.Lost},
		} {
			id := b.Await().Expect(t, 200).Body
			h.Memory.End(id, failure)
			expectRunning(t, h, 0)
			h.Restart()
			b.Open(b.Prefix+"deep?x=1").Expect(t, 424, want, "Start again")
			page := b.Post("/hub/restart", url.Values{"sandbox": {id}, "next": {b.Prefix + "deep?x=1"}})
			if page.Expect(t, 200).URL.RequestURI() != b.Prefix+"deep?x=1" {
				t.Errorf("came back to %s", page.URL)
			}
		}
		if page := b.Post("/hub/restart", url.Values{"next": {"//evil.example/"}}); page.URL.Path != b.Prefix {
			t.Errorf("went on to %s", page.URL)
		}
	})
}

func TestAHopelessStartFailsAndAnOutageIsWaitedOut(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		h.Memory.FailStarts(&sandbox.Failure{Cause: sandbox.NoImage, Detail: "Load the image."})
		h.Browser().Login(hubtest.Key).Expect(t, 424, "no such image")
		if reason := h.Sandboxes()[0].Reason; reason.Cause != "no-image" || reason.Detail != "Load the image." {
			t.Errorf("got %+v", reason)
		}

		h.Memory.FailStarts(errors.New("connection refused"))
		b := h.Browser()
		b.Login(hubtest.Key).Expect(t, 202, "in line")
		time.Sleep(10 * time.Second)
		h.Memory.FailStarts(nil)
		b.Await().Expect(t, 200)
	})
}

func TestAnAppThatNeverAnswersIsGivenUp(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab, App: func(sandbox.Spec) http.Handler { return nil }}, func(t *testing.T, h *hubtest.Hub) {
		h.Join().Await().Expect(t, 424, "never answered")
		expectRunning(t, h, 0)
	})
}

func TestAnEditDriftsAndARestartAppliesIt(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		define(t, h, api.ProfileSpec{Memory: new("1Gi")}, api.WorkshopSpec{})
		b := h.Join()
		define(t, h, api.ProfileSpec{Memory: new("1024Mi")}, api.WorkshopSpec{})
		if drift := h.Sandboxes()[0].Drift; drift != nil {
			t.Fatalf("another spelling drifts: %s", *drift)
		}

		define(t, h, api.ProfileSpec{Memory: new("2Gi"), Env: map[string]string{"TOKEN": "hunter2"}}, api.WorkshopSpec{})
		old := h.Sandboxes()[0]
		if old.State != api.StateRunning || *old.StartedWith.Memory != "1Gi" || !strings.Contains(*old.Drift, "memory from 1Gi to 2Gi") {
			t.Fatalf("got %+v", old)
		}
		home := b.Open("/hub/home").Expect(t, 200, "<td>1Gi</td><td>2Gi</td>", "Your files will be lost")
		if strings.Contains(home.Body, "hunter2") {
			t.Error("the page shows a variable's value")
		}

		for range 2 { // as a double click does
			if _, err := h.API.RestartSandbox(t.Context(), old.ID); err != nil {
				t.Fatal(err)
			}
		}
		b.Await().Expect(t, 200)
		expectRunning(t, h, 1)
		now := h.Sandboxes()
		if len(now) != 1 || now[0].Drift != nil || now[0].Owner != old.Owner || h.Memory.Specs()[0].Limits.MemoryBytes != 2<<30 {
			t.Errorf("got %+v", now)
		}
		if ended, err := h.API.Sandbox(t.Context(), old.ID); err != nil || ended.Reason.Cause != "restarted" || ended.EndedAt == nil {
			t.Errorf("got %+v, %v", ended, err)
		}
	})
}

func TestANewHubAdoptsAndReconciles(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		kept, vanished, crashed := h.Join(), h.Join(), h.Join()
		keptID, vanishedID, crashedID := kept.Await().Body, vanished.Await().Body, crashed.Await().Body
		release := h.Memory.Hold(sandbox.Starting)
		starting := h.Browser()
		starting.Login(hubtest.Key).Expect(t, 202)

		h.Stop()
		release()
		h.Memory.End(crashedID, sandbox.Failure{Cause: sandbox.Exited, ExitCode: 9})
		if err := errors.Join(h.Memory.Stop(t.Context(), vanishedID), h.Memory.Start(t.Context(), sandbox.Spec{ID: "orphan"})); err != nil {
			t.Fatal(err)
		}
		h.Restart()
		synctest.Wait()

		kept.Open(kept.Prefix).Expect(t, 200, keptID)
		starting.Await().Expect(t, 200)
		vanished.Open(vanished.Prefix).Expect(t, 424, "was lost")
		crashed.Open(crashed.Prefix).Expect(t, 424, "code 9")
		expectRunning(t, h, 2)
	})
}

func TestPastItsSeatsAWorkshopHasALine(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		define(t, h, api.ProfileSpec{}, api.WorkshopSpec{Seats: new(int64(2))})
		a, b, c, d := h.Join(), h.Join(), h.Browser(), h.Browser()
		c.Login(hubtest.Key).Expect(t, 202, "All 2 seats are taken. You are 1st in line.")
		d.Login(hubtest.Key).Expect(t, 202, "You are 2nd in line.")

		a.Post("/hub/restart", nil)
		a.Await().Expect(t, 200)
		c.Post("/hub/restart", nil).Expect(t, 202, "You are 1st in line.")

		b.Open("/hub/logout")
		c.Await().Expect(t, 200)
		d.Open(d.Prefix).Expect(t, 202, "You are 1st in line.")
		expectRunning(t, h, 2)
	})
}

func TestARestartKeepsItsSeatThroughACrash(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		define(t, h, api.ProfileSpec{}, api.WorkshopSpec{Seats: new(int64(1))})
		seated, waiting := h.Join(), h.Browser()
		waiting.Login(hubtest.Key).Expect(t, 202)
		release := h.Memory.Hold(sandbox.Starting)
		seated.Post("/hub/restart", nil).Expect(t, 202)
		h.Restart()
		release()
		seated.Await().Expect(t, 200)
		waiting.Open(waiting.Prefix).Expect(t, 202, "1st in line")
		expectRunning(t, h, 1)
	})
}

func TestABrokenAppStallsNobodyAndItsFixReachesTheLine(t *testing.T) {
	opts := hubtest.Options{App: func(spec sandbox.Spec) http.Handler {
		if spec.Command[0] == "broken" {
			return nil
		}
		return http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	}}
	inBubble(t, opts, func(t *testing.T, h *hubtest.Hub) {
		define(t, h, api.ProfileSpec{App: &api.App{Command: []string{"broken"}}}, api.WorkshopSpec{})
		for range 10 {
			h.Browser().Login(hubtest.Key).Expect(t, 202)
		}
		last := h.Browser()
		last.Login(hubtest.Key).Expect(t, 202, "Many people are arriving at once")
		define(t, h, api.ProfileSpec{}, api.WorkshopSpec{})
		time.Sleep(20 * time.Second)
		last.Open(last.Prefix).Expect(t, 200)
	})
}

func TestAHubStartsThoughItsLineCannotFollowAnEdit(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		w := api.WorkshopSpec{Seats: new(int64(1))}
		define(t, h, api.ProfileSpec{}, w)
		seated, waiting := h.Join(), h.Browser()
		waiting.Login(hubtest.Key).Expect(t, 202, "1st in line")
		w.OpensAt = new(time.Now().Add(time.Hour)) // until then, no sandbox is replaced
		define(t, h, api.ProfileSpec{}, w)
		define(t, h, api.ProfileSpec{Memory: new("2Gi")}, w)
		h.Restart()
		seated.Open(seated.Prefix).Expect(t, 200)
		waiting.Open(waiting.Prefix).Expect(t, 202, "1st in line")
	})
}
