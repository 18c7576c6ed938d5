// Package faulttest uses a hub at random while things around it break, and checks
// after each fault that nothing was lost, doubled or left behind.
package faulttest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
)

// A World is a hub with nothing defined, and the ways to break it.
type World struct {
	API *api.Client // with the hub's own token. Browsers borrow its transport

	// Seat is the profile of the workshop and of jobs. Its app answers with $SANDHUB_PREFIX.
	// Compute is the one of notebooks.
	Seat, Compute api.ProfileSpec

	Faults []Fault

	// Traces lists all that sandboxes take up outside the hub.
	Traces func() ([]Trace, error)

	Burst    time.Duration // within which a round's actions and its fault begin
	Patience time.Duration // for the hub to settle
}

// A Fault breaks something for a while.
type Fault struct {
	Name   string
	Inject func(*rand.Rand) (mend func())

	// Outage says that nothing can be started or stopped until it is mended.
	Outage bool

	// Loses is a part of the reason of the sandboxes that it takes with it, which may
	// also make starts fail. If it is empty, each must survive.
	Loses string
}

// A Trace is one thing that exists because of a sandbox.
type Trace struct {
	Kind, Name string
	Sandbox    string // empty if that can no longer be told
	Owner      string // if it carries one
}

// Seed returns $SEED, or a new one, and has a failure of the test print it. A
// seed repeats the choices of a run, though not how they race.
func Seed(t testing.TB) uint64 {
	t.Helper()
	seed := number(t, "SEED", rand.Uint64N(1e9))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("repeat this run with SEED=%d", seed)
		}
	})
	return seed
}

// Count returns $FAULTS, or else usual.
func Count(t testing.TB, usual int) int {
	t.Helper()
	return int(number(t, "FAULTS", uint64(usual)))
}

func number(t testing.TB, variable string, fallback uint64) uint64 {
	t.Helper()
	text := os.Getenv(variable)
	if text == "" {
		return fallback
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		t.Fatalf("%s=%s is not a whole number. Write, for example, %[1]s=50.", variable, text)
	}
	return n
}

// A run is what a world's users have been told so far. While a round's actions
// are under way, each has its person or notebook to itself, and mu guards the rest.
type run struct {
	World
	ctx     context.Context
	random  *rand.Rand
	user    *api.Client
	hostile *api.Client // another user
	began   time.Time

	people   []*person
	notebook notebook

	mu         sync.Mutex
	tally      map[string]int
	broken     []error
	edits      int               // the last that was sent
	savedEdit  int               // the last that was acknowledged
	unanswered int               // logins of this round, which may each have left a seat
	strays     map[string]bool   // such seats
	jobs       map[string]string // what each must print, until it has ended
	ran        map[string]bool   // sandboxes seen running, until their end is accounted for
	accounted  map[string]bool
	settledAt  time.Time
}

// Run injects count faults, each kind once before any comes again, and returns the
// first thing that it finds wrong.
func Run(t testing.TB, w World, seed uint64, count int) error {
	t.Helper()
	r := &run{
		World: w, ctx: t.Context(), random: rand.New(rand.NewPCG(seed, 0)), began: time.Now(), settledAt: time.Now(),
		tally: map[string]int{}, strays: map[string]bool{}, jobs: map[string]string{}, ran: map[string]bool{}, accounted: map[string]bool{},
	}
	if err := r.open(); err != nil {
		return fmt.Errorf("before any fault: %w", err)
	}
	var order []int
	for i := range count {
		if len(order) == 0 {
			order = r.random.Perm(len(w.Faults))
		}
		fault, began := w.Faults[order[0]], time.Now()
		order = order[1:]
		if err := r.round(fault, rand.New(rand.NewPCG(seed, uint64(i+1)))); err != nil {
			return fmt.Errorf("fault %d of %d (%s): %w", i+1, count, fault.Name, err)
		}
		if count <= 100 {
			t.Logf("%s: settled after %v", fault.Name, time.Since(began).Round(time.Millisecond))
		}
	}
	if err := r.close(); err != nil {
		return fmt.Errorf("after everybody has left: %w", err)
	}
	t.Logf("SEED=%d: %d faults, %d sandboxes accounted for, %v", seed, count, len(r.accounted), r.tally)
	return nil
}

const (
	seatProfile    = "seat"
	computeProfile = "compute"
	key            = "bad-day"
	poolSize       = 1
)

func (r *run) open() error {
	r.Seat.WarmPoolSize = new(int64(poolSize))
	_, errSeat := r.API.PutProfile(r.ctx, seatProfile, r.Seat)
	_, errCompute := r.API.PutProfile(r.ctx, computeProfile, r.Compute)
	_, errWorkshop := r.API.PutWorkshop(r.ctx, "faults", api.WorkshopSpec{Key: new(key), Profiles: []string{seatProfile}})
	token, errToken := r.API.CreateToken(r.ctx, api.TokenSpec{User: "ada"})
	r.user = &api.Client{Endpoint: r.API.Endpoint, Token: token.Secret, HTTPClient: r.API.HTTPClient}
	token, errHostile := r.API.CreateToken(r.ctx, api.TokenSpec{User: "eve"})
	r.hostile = &api.Client{Endpoint: r.API.Endpoint, Token: token.Secret, HTTPClient: r.API.HTTPClient}
	_, errNotebook := r.user.PutNotebook(r.ctx, notebookID, api.NotebookSpec{Profile: new(computeProfile)})
	if err := errors.Join(errSeat, errCompute, errWorkshop, errToken, errHostile, errNotebook); err != nil {
		return err
	}
	for range usualPeople {
		if err := r.login(r.ctx, r.newcomer()); err != nil {
			return err
		}
	}
	return r.settle(Fault{})
}

// round has its own source of chance, so that what went another way in an earlier one changes little.
func (r *run) round(fault Fault, random *rand.Rand) error {
	ctx, cancel := context.WithTimeout(r.ctx, 2*r.Patience)
	var acting sync.WaitGroup
	defer acting.Wait()
	defer cancel()
	moment := func() time.Duration { return r.Burst * time.Duration(random.IntN(20)) / 20 }
	unmended, mended := context.WithCancel(ctx)
	defer mended()
	for _, a := range r.plan(random) {
		ctx, delay := ctx, moment()
		if a.lasts {
			ctx, delay = unmended, 0
		}
		acting.Go(func() {
			time.Sleep(delay)
			r.perform(ctx, a)
		})
	}
	time.Sleep(moment())
	mend := fault.Inject(random)
	var err error
	if fault.Outage {
		err = r.checkOutage(ctx)
	}
	time.Sleep(moment())
	mend()
	mended()
	acting.Wait()
	r.tally[fault.Name]++
	if ctx.Err() != nil {
		err = errors.Join(err, errors.New("a request got no answer, though the fault was mended"))
	}
	if err = errors.Join(err, errors.Join(r.broken...)); err != nil {
		return err
	}
	return r.settle(fault)
}

// close leaves the hub empty, so that whatever remains has leaked.
func (r *run) close() error {
	for _, p := range r.people {
		p.leaving = true
	}
	r.Seat.WarmPoolSize, r.notebook = nil, notebook{deleted: true}
	if err := errors.Join(r.edit(r.ctx), r.user.DeleteNotebook(r.ctx, notebookID)); err != nil {
		return err
	}
	for id := range r.accounted {
		r.ran[id] = true
	}
	r.settledAt = r.began
	return r.settle(Fault{})
}

func (r *run) transport() http.RoundTripper {
	if r.API.HTTPClient == nil {
		return nil
	}
	return r.API.HTTPClient.Transport
}
