package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A rank is served only when no lower one can be.
type rank int

const (
	person rank = iota // somebody waits at a screen
	job
	poolMember
)

// A party is a workshop or a user. The parties of a rank take turns, and each serves its own in the order that they came.
type party struct {
	rank           rank
	workshop, user string
}

func (s *Sandbox) party() party {
	status := s.Status()
	p := party{person, status.Workshop, status.Use.User}
	if status.Pooled() {
		p.rank = poolMember
	} else if status.Use.Kind == store.JobKind || status.Use.ForJob {
		p.rank = job
	}
	return p
}

// A Want is what a sandbox in line waits for.
type Want int

// The wants.
const (
	WantsTurn        Want = iota // among the starts at once
	WantsSeat                    // of its workshop
	WantsRoom                    // on the cluster, or an answer from it
	WantsPredecessor             // to have ended
)

// A Place is where a queued sandbox stands among those that wait for the same thing.
type Place struct {
	Want   Want
	Number int // from 1; 0 if it waits for its predecessor
}

// Place returns the sandbox's place in line, and a channel that is closed when that changes.
func (s *Sandbox) Place() (Place, <-chan struct{}) {
	s.fleet.mu.Lock()
	defer s.fleet.mu.Unlock()
	if s.moved == nil {
		s.moved = make(chan struct{})
	}
	return s.place, s.moved
}

func (s *Sandbox) moveTo(want Want, number int) {
	place := Place{want, number}
	if place != s.place && s.moved != nil {
		close(s.moved)
		s.moved = nil
	}
	s.place = place
}

// enqueue puts s at the back of the line, or in the place of a predecessor that still waited.
// It inherits the seat of one that had not ended, or that holds its place.
func (f *Fleet) enqueue(s, previous *Sandbox) {
	at := len(f.line)
	if place := slices.Index(f.line, previous); place >= 0 && previous.Status().State == api.StateQueued {
		at = place
	} else if previous != nil && previous.HoldsPlace() {
		at = 0
	}
	f.line = slices.Insert(f.line, at, s)
	if previous != nil && previous.seated && (s.entitled.Load() || previous.Status().Live() || previous.HoldsPlace()) {
		s.seated, previous.seated = true, false
	}
	s.entitled.Store(s.seated)
}

// seatsLeft is negative for a workshop that has had its seats cut.
func (f *Fleet) seatsLeft(workshop string) int {
	if workshop != "" {
		if w, err := f.Catalog.Workshop(workshop); err == nil && w.Seats != nil {
			return int(*w.Seats) - f.taken[workshop]
		}
	}
	return len(f.live) + 1 // enough for all
}

// letStart gives s a seat, if it has none, and sets it going.
func (f *Fleet) letStart(s *Sandbox) {
	if !s.seated {
		f.taken[s.Workshop()]++
	}
	s.seated = true
	s.entitled.Store(true)
	close(s.admitted)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (s *Sandbox) awaitsPredecessor() bool {
	return s.predecessorGone != nil && !isClosed(s.predecessorGone)
}

// admit lets those start whose turn it is, and tells the others their places.
func (f *Fleet) admit() {
	f.line = slices.DeleteFunc(f.line, func(s *Sandbox) bool {
		state := s.Status().State
		return state != api.StateQueued && state != api.StateStarting
	})
	begun := f.countBegun()
	var wantTurn, wantRoom []*Sandbox
	seatsLeft, wantSeat, waiting := map[string]int{}, map[string]int{}, map[party]bool{}
	for _, s := range f.line {
		if isClosed(s.admitted) {
			continue
		}
		p := s.turnParty()
		if waiting[p] = true; f.turns[p] == 0 {
			f.sendToBack(p)
		}
		if _, known := seatsLeft[p.workshop]; !known {
			seatsLeft[p.workshop] = f.seatsLeft(p.workshop)
		}
		switch {
		case s.awaitsPredecessor():
			s.moveTo(WantsPredecessor, 0)
		case s.seated:
			wantTurn = append(wantTurn, s)
		case seatsLeft[p.workshop] <= 0:
			wantSeat[p.workshop]++
			s.moveTo(WantsSeat, wantSeat[p.workshop])
			s.heldBack.Store(true)
		case begun.hasNoRoomFor(s):
			wantRoom = append(wantRoom, s)
		default:
			seatsLeft[p.workshop]--
			wantTurn = append(wantTurn, s)
		}
	}
	maps.DeleteFunc(f.turns, func(p party, _ uint64) bool { return !waiting[p] })

	for _, s := range f.inTurns(wantRoom, (*Sandbox).party) {
		begun.countWaitingForRoom(s)
	}
	number := 0
	for _, s := range f.inTurns(wantTurn, (*Sandbox).turnParty) {
		if !begun.hasTurnFor(s, f.Config.MaxStarts) {
			number++
			s.moveTo(WantsTurn, number)
			continue
		}
		begun.starting++
		f.sendToBack(s.turnParty())
		f.letStart(s)
		s.updateWhileStarting(func(next *Status) { next.State = api.StateStarting })
	}
	signal(f.poolChange)
}

func (f *Fleet) sendToBack(p party) {
	f.lastTurn++
	f.turns[p] = f.lastTurn
}

// inTurns returns sandboxes in the order of service: by rank, and then one of each party at a time.
func (f *Fleet) inTurns(all []*Sandbox, partyOf func(*Sandbox) party) []*Sandbox {
	queues := map[party][]*Sandbox{}
	for _, s := range all {
		p := partyOf(s)
		queues[p] = append(queues[p], s)
	}
	ordered := make([]*Sandbox, 0, len(all))
	byTurn := slices.SortedFunc(maps.Keys(queues), func(a, b party) int { return cmp.Compare(f.turns[a], f.turns[b]) })
	for r := person; r <= poolMember; r++ {
		var left [][]*Sandbox
		for _, p := range byTurn {
			if p.rank == r {
				left = append(left, queues[p])
			}
		}
		for len(left) > 0 {
			for i, queue := range left {
				ordered, left[i] = append(ordered, queue[0]), queue[1:]
			}
			left = slices.DeleteFunc(left, func(queue []*Sandbox) bool { return len(queue) == 0 })
		}
	}
	return ordered
}

// A seat is restless from its third restart in a row, each within restlessWithin of the one before.
const restlessWithin = 2 * time.Minute

// turnParty has restless seats take turns with jobs. For room on the cluster, they still count as people.
func (s *Sandbox) turnParty() party {
	p := s.party()
	if s.restartsInARow >= 3 {
		p.rank = job
	}
	return p
}

// jobsYieldFor outlasts the jobs that run. It has an end, since a kernel waits for room even if its owner has left.
const jobsYieldFor = 5 * time.Minute

// startCounts is a count of the sandboxes in line that have had their turn.
type startCounts struct {
	starting int
	seated   bool           // somebody has a seat
	pulling  map[string]int // by image
	wantRoom map[roomKey]int
	lacking  map[string]*Sandbox // by version, a person for whom the cluster has no room
}

// Those with the same roomKey get room in the order of their places.
type roomKey struct {
	rank    rank
	version string
}

func (f *Fleet) countBegun() *startCounts {
	b := &startCounts{pulling: map[string]int{}, wantRoom: map[roomKey]int{}, lacking: map[string]*Sandbox{}}
	for workshop, taken := range f.taken {
		b.seated = b.seated || (workshop != "" && taken > 0)
	}
	for _, s := range f.line {
		switch status := s.Status(); {
		case !isClosed(s.admitted):
		case status.State == api.StateQueued:
			if b.countWaitingForRoom(s); status.Lacking != "" && s.party().rank == person && f.since(status.CreatedAt) < jobsYieldFor {
				b.lacking[s.Profile.Version] = s
			}
		case status.Phase == sandbox.Pulling:
			b.pulling[s.image()]++
		case !s.slow.Load():
			b.starting++
		}
	}
	return b
}

func (b *startCounts) countWaitingForRoom(s *Sandbox) {
	key := roomKey{s.party().rank, s.Profile.Version}
	b.wantRoom[key]++
	if s.moveTo(WantsRoom, b.wantRoom[key]); key.rank != poolMember {
		s.heldBack.Store(true)
	}
}

// hasNoRoomFor keeps one that waits for room from being overtaken by its like, and a person by any job.
func (b *startCounts) hasNoRoomFor(s *Sandbox) bool {
	r := s.party().rank
	for _, other := range b.lacking {
		if r == job && s.Profile.RuntimeClass == other.Profile.RuntimeClass && s.competesWith(other) {
			return true
		}
	}
	return r != poolMember && b.wantRoom[roomKey{r, s.Profile.Version}] > 0
}

// competesWith reports whether s takes what the other lacks.
func (s *Sandbox) competesWith(other *Sandbox) bool {
	return s.Profile.Spot == other.Profile.Spot && (s.Profile.GPU > 0 || !strings.Contains(other.Status().Lacking, "GPU"))
}

// hasTurnFor keeps half of the starts for people, and most of them while a seat is taken, since
// every start slows its node. A pull holds up only those with the same image, who would otherwise
// all start at its end.
func (b *startCounts) hasTurnFor(s *Sandbox, most int) bool {
	switch {
	case s.turnParty().rank == person:
	case b.seated:
		most = (most + 4) / 5
	default:
		most = (most + 1) / 2
	}
	return b.starting+b.pulling[s.image()] < most
}

func (f *Fleet) recheckLine() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.admit()
}

// signal wakes whoever waits on a channel with room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// HeldBack reports whether the sandbox had to wait for a seat or for room, and
// its owner has not come to it since it runs.
func (s *Sandbox) HeldBack() bool { return s.heldBack.Load() }

// Arrived notes that the owner has come to the running sandbox.
func (s *Sandbox) Arrived() {
	if s.HeldBack() {
		s.heldBack.Store(false)
	}
}
