package faulttest_test

import (
	"database/sql"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/faulttest"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

type world struct {
	*cluster
	t   *testing.T
	hub *hubtest.Hub
}

func newWorld(t *testing.T, seed uint64) world {
	c := newCluster(seed)
	t.Cleanup(func() {
		for _, spec := range c.Specs() {
			_ = c.remove(spec.ID)
		}
		for id := range c.kernels {
			c.hangUp(id)
		}
	})
	return world{c, t, hubtest.Start(t, hubtest.Options{Runner: c})}
}

func (w world) run(seed uint64, count int, faults ...faulttest.Fault) error {
	return faulttest.Run(w.t, faulttest.World{
		API: w.hub.API, Seat: api.ProfileSpec{App: &api.App{Command: []string{"app"}}},
		Faults: faults, Traces: w.traces, Burst: time.Second, Patience: 30 * time.Second,
	}, seed, count)
}

// kill often waits for a bad moment: the hub is in the middle of a change, and has told nobody.
func (w world) kill(random *rand.Rand) (mend func()) {
	for range random.IntN(4) {
		select {
		case <-w.called:
		case <-time.After(time.Second):
		}
	}
	w.without(w.hub.Kill)
	return w.hub.Restart
}

func forAWhile(set func(bool)) func(*rand.Rand) (mend func()) {
	return func(random *rand.Rand) func() {
		set(true)
		length := time.Duration(random.IntN(20)) * time.Second
		return func() {
			time.Sleep(length)
			set(false)
		}
	}
}

func TestFaultsInMemory(t *testing.T) {
	seed := faulttest.Seed(t)
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, seed)
		faults := []faulttest.Fault{
			{Name: "hub killed", Inject: w.kill},
			{Name: "hub killed twice", Inject: func(random *rand.Rand) func() {
				w.kill(random)()
				time.Sleep(time.Duration(random.IntN(4)) * 50 * time.Millisecond)
				return w.kill(random)
			}},
			{Name: "runner unreachable", Outage: true, Inject: forAWhile(w.setDown)},
			{Name: "sandboxes unreachable", Inject: forAWhile(w.setCutOff)},
			{Name: "hub killed in an outage", Outage: true, Inject: func(random *rand.Rand) func() {
				mend := forAWhile(w.setDown)(random)
				w.kill(random)()
				return mend
			}},
			{Name: "sandboxes lost", Loses: "vanished", Inject: func(random *rand.Rand) func() {
				w.lose(random, false)
				return func() {}
			}},
			{Name: "sandboxes lost with the hub", Loses: "vanished", Inject: func(random *rand.Rand) func() {
				mend := w.kill(random)
				w.lose(random, random.IntN(2) == 0)
				return mend
			}},
		}
		if err := w.run(seed, faulttest.Count(t, 3*len(faults)), faults...); err != nil {
			t.Fatal(err)
		}
	})
}

// tamper changes the database behind the hub's back.
func (w world) tamper(statement string) {
	w.hub.Stop()
	defer w.hub.Restart()
	db, err := sql.Open("sqlite", filepath.Join(w.hub.DataDir, "sandhub.db"))
	if err != nil {
		w.t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(statement); err != nil {
		w.t.Fatal(err)
	}
}

// respawn starts each sandbox again under its id, or under another, with an edited spec.
func (w world) respawn(edit func(*sandbox.Spec)) {
	w.hub.Stop()
	defer w.hub.Restart()
	for _, spec := range w.Specs() {
		_ = w.remove(spec.ID)
		edit(&spec)
		_ = w.Runner.Start(w.t.Context(), spec)
	}
}

func TestTheChecksCanFail(t *testing.T) {
	for complaint, harm := range map[string]func(world){
		"is lost: its browser":     func(w world) { w.tamper(`DELETE FROM seats`) },
		"was acknowledged, and is": func(w world) { w.tamper(`DELETE FROM jobs`) },
		"has no usage record":      func(w world) { w.tamper(`UPDATE sandboxes SET reserved_at = 0 WHERE state = 'ended'`) },
		"its usage record is open": func(w world) { w.tamper(`UPDATE sandboxes SET ended_at = 0`) },
		"that is not the fault's":  func(w world) { w.lose(rand.New(always{}), false) },
		"is somebody else's":       func(w world) { w.respawn(func(s *sandbox.Spec) { s.Owner += "-not" }) },
		"has two sandboxes": func(w world) {
			w.extra = []faulttest.Trace{{Kind: "sandbox", Owner: w.Specs()[len(w.Specs())-1].Owner}}
		},
		"the folder left has leaked": func(w world) { w.extra = []faulttest.Trace{{Kind: "folder", Name: "left"}} },
		"reached somebody else's": func(w world) {
			w.respawn(func(s *sandbox.Spec) { s.Env["SANDHUB_PREFIX"] = "/user/other/" })
		},
		"has two usage records": func(w world) {
			w.tamper(`CREATE TABLE twice AS SELECT * FROM sandboxes;
				INSERT INTO twice SELECT * FROM sandboxes WHERE state = 'ended';
				DROP TABLE sandboxes; ALTER TABLE twice RENAME TO sandboxes`)
		},
	} {
		t.Run(complaint, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, 1)
				err := w.run(1, 1, faulttest.Fault{Name: "harm", Inject: func(*rand.Rand) func() {
					time.Sleep(5 * time.Second) // until the round's actions are over
					harm(w)
					return func() {}
				}})
				if err == nil || !strings.Contains(err.Error(), complaint) {
					t.Errorf("got %v", err)
				}
			})
		})
	}
}

type always struct{}

func (always) Uint64() uint64 { return 1<<64 - 1 }
