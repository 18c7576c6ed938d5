package hubserver_test

import (
	"context"
	"net/url"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/runner/memory"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

const twoWorkshops = `
profile "lab" { image = "lab" }
profile "other" { image = "other" }
workshop "intro" { profiles = ["lab"] }
workshop "next-door" {
  key      = "next-door"
  profiles = ["other"]
}
`

// paced takes its time over each start and stop, and notes the order of the starts.
type paced struct {
	*memory.Runner
	start, stop time.Duration

	mu     sync.Mutex
	owners []string
}

func (r *paced) Start(ctx context.Context, spec sandbox.Spec) error {
	r.mu.Lock()
	r.owners = append(r.owners, spec.Owner)
	r.mu.Unlock()
	if err := wait(ctx, r.start); err != nil {
		return err
	}
	return r.Runner.Start(ctx, spec)
}

func (r *paced) Stop(ctx context.Context, id string) error {
	if err := wait(ctx, r.stop); err != nil {
		return err
	}
	return r.Runner.Stop(ctx, id)
}

func (r *paced) started() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.owners)
}

func wait(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func withPace(t *testing.T, config string, r *paced, test func(*testing.T, *hubtest.Hub)) {
	synctest.Test(t, func(t *testing.T) {
		r.Runner = memory.New(nil)
		defer r.Close()
		test(t, hubtest.Start(t, hubtest.Options{Config: config, Runner: r}))
	})
}

func expectLoginWithin(t *testing.T, h *hubtest.Hub, key string, most time.Duration) {
	t.Helper()
	b, began := h.Browser(), time.Now()
	b.Login(key)
	if b.Await().Expect(t, 200); time.Since(began) > most {
		t.Errorf("a login took %v, want at most %v", time.Since(began), most)
	}
}

// inLine logs in, and keeps the waiting page open.
func inLine(t *testing.T, h *hubtest.Hub, key string) *hubtest.Browser {
	t.Helper()
	b := h.Browser()
	b.Login(key)
	stream, err := b.Client.Get(h.URL + "/hub/progress")
	must(t, err)
	t.Cleanup(func() { _ = stream.Body.Close() })
	return b
}

func TestRestartsInALoopKeepNobodyOut(t *testing.T) {
	withPace(t, twoWorkshops, &paced{start: 20 * time.Second}, func(t *testing.T, h *hubtest.Hub) {
		var seats []*hubtest.Browser
		for range 25 {
			seats = append(seats, h.Join())
		}
		ctx, cancel := context.WithCancel(t.Context())
		var loops sync.WaitGroup
		defer loops.Wait()
		defer cancel()
		for _, b := range seats {
			loops.Go(func() {
				for ctx.Err() == nil {
					b.Post("/hub/restart", nil)
					b.Do("GET", "/hub/progress", "") // until it runs
					time.Sleep(time.Second)
				}
			})
		}
		time.Sleep(5 * time.Second)
		expectLoginWithin(t, h, "next-door", 41*time.Second)
		expectLoginWithin(t, h, hubtest.Key, 81*time.Second)
		time.Sleep(time.Minute)
		expectLoginWithin(t, h, hubtest.Key, 21*time.Second) // by now they are restless
		job, err := h.API.SubmitJob(t.Context(), api.JobSpec{Code: "1", Profile: "lab"})
		must(t, err)
		if job, _ = h.API.Job(t.Context(), job.ID, time.Minute); job.State == api.StateQueued {
			t.Error("restless seats keep a job from its turn")
		}
	})
}

func TestJobsStartFewerAtOnceWhileSomebodyHasASeat(t *testing.T) {
	for seated, want := range map[bool]int{false: 5, true: 2} {
		inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
			if seated {
				h.Join()
			}
			before := len(h.Memory.Specs())
			h.Memory.Hold(sandbox.Starting)
			for range 10 {
				_, err := h.API.SubmitJob(t.Context(), api.JobSpec{Code: "1"})
				must(t, err)
			}
			if synctest.Wait(); len(h.Memory.Specs())-before != want {
				t.Errorf("with a seat taken (%v), %d jobs start at once", seated, len(h.Memory.Specs())-before)
			}
		})
	}
}

func TestPeopleGoBeforeJobsAndUsersTakeTurns(t *testing.T) {
	r := &paced{start: time.Second}
	withPace(t, twoWorkshops, r, func(t *testing.T, h *hubtest.Hub) {
		eve := h.User("eve")
		for range 200 {
			_, err := eve.SubmitJob(t.Context(), api.JobSpec{Code: "1", Profile: "lab"})
			must(t, err)
		}
		job, _ := h.User("ada").SubmitJob(t.Context(), api.JobSpec{Code: "1", Profile: "lab"})
		expectLoginWithin(t, h, hubtest.Key, 1100*time.Millisecond)
		if time.Sleep(time.Second); !slices.Contains(r.started(), job.ID) {
			t.Error("one user's job waits behind all of another's")
		}
	})
}

func TestAPersonGetsRoomBeforeTheJobsThatWait(t *testing.T) {
	inBubble(t, hubtest.Options{Config: twoWorkshops}, func(t *testing.T, h *hubtest.Hub) {
		h.Memory.SetCapacity(2)
		for range 50 {
			_, _ = h.API.SubmitJob(t.Context(), api.JobSpec{Code: "1", Profile: "lab", Timeout: 2})
			synctest.Wait()
		}
		if !h.Memory.Specs()[0].Background {
			t.Error("the runner is not told that a job can wait")
		}
		expectLoginWithin(t, h, hubtest.Key, 3*time.Second)
	})
}

// fullForLarge has room for all but the profile "large".
type fullForLarge struct{ *memory.Runner }

func (r fullForLarge) Start(ctx context.Context, spec sandbox.Spec) error {
	if spec.Image == "large" {
		r.Hold(sandbox.Blocked)
		defer func() { r.Hold(sandbox.Starting)() }()
	}
	return r.Runner.Start(ctx, spec)
}

func TestAKernelThatFindsNoRoomHoldsUpJobsOnlyForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner := fullForLarge{memory.New(nil)}
		defer runner.Close()
		h := hubtest.Start(t, hubtest.Options{Config: twoWorkshops + `profile "large" { image = "large" }`, Runner: runner})
		_, _ = h.API.PutNotebook(t.Context(), "a", api.NotebookSpec{Profile: new("large")})
		ctx, leave := context.WithTimeout(t.Context(), time.Second)
		defer leave()
		_, _ = h.API.RestartKernel(ctx, "a")
		job, _ := h.API.SubmitJob(t.Context(), api.JobSpec{Code: "1", Profile: "lab"})
		for _, want := range []api.State{api.StateQueued, api.StateRunning} {
			if job, _ = h.API.Job(t.Context(), job.ID, 3*time.Minute); job.State != want {
				t.Errorf("the job is %s, want %s", job.State, want)
			}
		}
	})
}

func TestThePlaceShownIsThePlaceServed(t *testing.T) {
	r := &paced{start: time.Minute}
	withPace(t, "max_starts = 1\n"+twoWorkshops, r, func(t *testing.T, h *hubtest.Hub) {
		var all []*hubtest.Browser
		for _, key := range []string{hubtest.Key, hubtest.Key, hubtest.Key, hubtest.Key, "next-door", "next-door"} {
			all = append(all, inLine(t, h, key))
		}
		want := []string{all[0].Seat()}
		for i, b := range []*hubtest.Browser{all[1], all[4], all[2], all[5], all[3]} {
			b.Open(b.Prefix).Expect(t, 202, []string{"1st", "2nd", "3rd", "4th", "5th"}[i]+" in line")
			want = append(want, b.Seat())
		}
		if time.Sleep(10 * time.Minute); !slices.Equal(r.started(), want) {
			t.Errorf("got %q, want %q", r.started(), want)
		}
	})
}

func TestAPullHoldsUpOnlyThoseWithItsImage(t *testing.T) {
	inBubble(t, hubtest.Options{Config: twoWorkshops}, func(t *testing.T, h *hubtest.Hub) {
		h.Memory.Hold(sandbox.Pulling)
		for range 15 {
			h.Browser().Login(hubtest.Key)
		}
		expectRunning(t, h, 10)
		h.Memory.Hold(sandbox.Starting)()
		expectLoginWithin(t, h, "next-door", time.Second)
		expectRunning(t, h, 11)
	})
}

func TestASuccessorWaitsForItsPredecessorAcrossARestartOfTheHub(t *testing.T) {
	r := &paced{stop: time.Minute}
	withPace(t, "", r, func(t *testing.T, h *hubtest.Hub) {
		_, _ = h.API.PutProfile(t.Context(), "lab", api.ProfileSpec{})
		_, _ = h.API.PutWorkshop(t.Context(), "intro", api.WorkshopSpec{Key: new(hubtest.Key), Profiles: []string{"lab"}, Seats: new(int64(1))})
		b := h.Join()
		b.Post("/hub/restart", nil).Expect(t, 202, "Stopping your old sandbox")
		h.Restart()
		other := inLine(t, h, hubtest.Key)
		if time.Sleep(30 * time.Second); len(r.Specs()) != 1 {
			t.Errorf("one seat has %d sandboxes", len(r.Specs()))
		}
		b.Await().Expect(t, 200)
		other.Open(other.Prefix).Expect(t, 202, "The only seat is taken")
	})
}

func TestASeatRestartsOnlySoOften(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		define(t, h, api.ProfileSpec{}, api.WorkshopSpec{Seats: new(int64(1))})
		seated, queued := h.Join(), inLine(t, h, hubtest.Key)
		before := h.Sandboxes()
		for range 50 {
			queued.Post("/hub/restart", nil).Expect(t, 202, "1st in line")
		}
		if now := h.Sandboxes(); now[0].ID != before[0].ID || now[1].ID != before[1].ID {
			t.Error("a sandbox that had not started was replaced by its like")
		}
		for range 10 {
			seated.Post("/hub/restart", url.Values{})
			seated.Await().Expect(t, 200)
		}
		last := seated.Await().Body
		seated.Post("/hub/restart", nil).Expect(t, 429, "Wait half a minute")
		seated.Await().Expect(t, 200, last)
		_, err := h.API.RestartSandbox(t.Context(), last)
		must(t, err)
		time.Sleep(30 * time.Second)
		seated.Post("/hub/restart", nil)
		seated.Await().Expect(t, 200)
	})
}
