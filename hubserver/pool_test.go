package hubserver_test

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/runner/memory"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func pooled(size int64) api.ProfileSpec { return api.ProfileSpec{WarmPoolSize: &size} }

// members returns the names of the pool's ready sandboxes, once all is calm.
func members(h *hubtest.Hub) (names []string) {
	time.Sleep(10 * time.Second)
	for _, s := range h.Sandboxes() {
		if s.Pooled && s.State == api.StateRunning {
			names = append(names, s.Owner)
		}
	}
	return names
}

func expectMembers(t *testing.T, h *hubtest.Hub, want int) []string {
	t.Helper()
	names := members(h)
	if len(names) != want {
		t.Fatalf("the pool has %q, want %d", names, want)
	}
	return names
}

func TestAPoolMemberIsHandedOutOnce(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		define(t, h, pooled(3), api.WorkshopSpec{})
		ready := expectMembers(t, h, 3)
		h.Restart()
		h.Browser().Do("GET", "/user/"+ready[0]+"/", "").Expect(t, 401)

		var seats sync.Map
		var people sync.WaitGroup
		for range 12 {
			people.Go(func() {
				if _, twice := seats.LoadOrStore(h.Join().Seat(), true); twice {
					t.Error("two people have one seat")
				}
			})
		}
		people.Wait()
		h.Restart()
		for _, name := range ready {
			if _, claimed := seats.Load(name); !claimed {
				t.Errorf("%s was not handed out", name)
			}
		}
		for _, name := range expectMembers(t, h, 3) {
			if _, claimed := seats.Load(name); claimed {
				t.Errorf("%s is back in the pool", name)
			}
		}
		expectRunning(t, h, 15)
	})
}

func TestThePoolIsNoWayPastTheSeats(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		define(t, h, pooled(2), api.WorkshopSpec{Seats: new(int64(1))})
		expectMembers(t, h, 2)
		h.Join()
		h.Browser().Login(hubtest.Key).Expect(t, 202, "1st in line")
	})
}

func TestTheClocksStartAtTheClaim(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		p := pooled(1)
		p.IdleTimeout, p.MaxLifetime = new(600.0), new(900.0)
		define(t, h, p, api.WorkshopSpec{})
		ready := expectMembers(t, h, 1)
		time.Sleep(time.Hour)
		b := h.Join()
		id := b.Await().Body
		time.Sleep(9 * time.Minute)
		if b.Open(b.Prefix).Expect(t, 200, id); b.Seat() != ready[0] {
			t.Errorf("got %s, not %s", b.Seat(), ready[0])
		}
		time.Sleep(7 * time.Minute)
		b.Open(b.Prefix).Expect(t, 424, "time limit")
	})
}

func TestThePoolConverges(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		define(t, h, pooled(12), api.WorkshopSpec{})
		before := expectMembers(t, h, 12)
		define(t, h, pooled(2), api.WorkshopSpec{})
		if kept := expectMembers(t, h, 2); !slices.Contains(before, kept[0]) {
			t.Error("a change of size replaced a member")
		}
		edited := pooled(2)
		edited.Memory = new("2Gi")
		define(t, h, edited, api.WorkshopSpec{})
		if b := h.Join(); slices.Contains(before, b.Seat()) {
			t.Error("a stale member was handed out")
		}
		expectMembers(t, h, 2)
		for _, spec := range h.Memory.Specs() {
			if spec.Limits.MemoryBytes != 2<<30 {
				t.Errorf("%+v is left", spec)
			}
		}
		define(t, h, pooled(0), api.WorkshopSpec{})
		expectRunning(t, h, 1)
	})
}

func TestThePoolGivesWayToAPerson(t *testing.T) {
	const other = "profile \"other\" {}\nworkshop \"other\" {\nkey = \"other\"\nprofiles = [\"other\"]\n}"
	inBubble(t, hubtest.Options{Config: other}, func(t *testing.T, h *hubtest.Hub) {
		h.Memory.SetCapacity(3)
		define(t, h, pooled(5), api.WorkshopSpec{})
		expectMembers(t, h, 3)
		b := h.Browser()
		b.Login("other")
		b.Await().Expect(t, 200)
		expectMembers(t, h, 2)
		b.Open("/hub/logout")
		expectMembers(t, h, 3)
	})
}

// cluster adds what the in-memory runner lacks: an image whose tag can move.
type cluster struct {
	*memory.Runner
	image   atomic.Value
	started sync.Map // the image of each sandbox
	starts  atomic.Int32
}

func (c *cluster) Start(ctx context.Context, spec sandbox.Spec) error {
	c.starts.Add(1)
	c.started.LoadOrStore(spec.ID, c.image.Load())
	return c.Runner.Start(ctx, spec)
}

func (c *cluster) Watch(ctx context.Context, report func(sandbox.Status)) {
	c.Runner.Watch(ctx, func(s sandbox.Status) {
		image, _ := c.started.Load(s.ID)
		s.ImageID, _ = image.(string)
		report(s)
	})
}

func (c *cluster) ImageID(context.Context, string) (string, error) {
	return c.image.Load().(string), nil
}

func TestAMovedTagIsDriftAndRenewsThePool(t *testing.T) {
	runner := &cluster{Runner: memory.New(nil)}
	runner.image.Store("sha256:aaa")
	config := "profile \"lab\" {\nimage = \"lab\"\nwarm_pool_size = 1\n}\nworkshop \"intro\" { profiles = [\"lab\"] }"
	inBubble(t, hubtest.Options{Config: config, Runner: runner}, func(t *testing.T, h *hubtest.Hub) {
		defer runner.Close()
		b := h.Join()
		old := expectMembers(t, h, 1)
		runner.image.Store("sha256:bbb")
		if now := expectMembers(t, h, 1); now[0] == old[0] {
			t.Error("the pool was not renewed")
		}
		b.Open("/hub/home").Expect(t, 200, "lab (aaa)", "lab (bbb)")
		b.Post("/hub/restart", nil)
		if members(h); strings.Contains(b.Open("/hub/home").Body, "has changed") {
			t.Error("it still drifts")
		}
	})
}

func TestAPoolThatCannotStartBacksOff(t *testing.T) {
	runner := &cluster{Runner: memory.New(nil)}
	runner.image.Store("")
	runner.FailStarts(&sandbox.Failure{Cause: sandbox.NoImage})
	inBubble(t, hubtest.Options{Config: `profile "lab" { warm_pool_size = 1 }
		workshop "intro" { profiles = ["lab"] }`, Runner: runner}, func(t *testing.T, h *hubtest.Hub) {
		defer runner.Close()
		time.Sleep(10 * time.Minute)
		if starts := runner.starts.Load(); starts < 3 || starts > 15 {
			t.Errorf("it tried %d times", starts)
		}
		runner.FailStarts(nil)
		time.Sleep(5 * time.Minute)
		synctest.Wait()
		expectMembers(t, h, 1)
	})
}

// pulling has an image only once a sandbox has started from it.
type pulling struct{ *cluster }

func (p pulling) ImageID(ctx context.Context, name string) (string, error) {
	if p.starts.Load() == 0 {
		return "", &sandbox.Failure{Cause: sandbox.NoImage, Detail: "The image is not on the node."}
	}
	return p.cluster.ImageID(ctx, name)
}

func TestPackagesAreInstalledOnceThoughTheInstallPulledTheImage(t *testing.T) {
	runner := pulling{&cluster{Runner: memory.New(nil)}}
	runner.image.Store("sha256:aaa")
	inBubble(t, hubtest.Options{Runner: runner}, func(t *testing.T, h *hubtest.Hub) {
		defer runner.Close()
		ada := h.User("ada")
		for _, notebook := range []string{"a", "b"} {
			if _, err := ada.PutNotebook(t.Context(), notebook, api.NotebookSpec{Packages: &[]string{"polars"}}); err != nil {
				t.Fatal(err)
			}
			_, _ = ada.Execute(t.Context(), notebook, "1", func(api.Output) {}) // no kernel answers here
		}
		if archives, _ := filepath.Glob(filepath.Join(h.DataDir, "environments", "*.tar")); len(archives) != 1 {
			t.Errorf("installed: %q", archives)
		}
	})
}
