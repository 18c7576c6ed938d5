package fleet

import (
	"slices"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
)

// settleTime lets the cluster hand out freed room before more is freed or taken.
const settleTime = time.Second

// keepPool brings the warm pool to the size that the profiles ask for.
func (f *Fleet) keepPool() {
	for f.ctx.Err() == nil && !f.dismantling.Load() {
		missing, unsettled := f.tendPool()
		if missing != nil {
			_, err := f.StartFor(NewOwner(missing.use.Kind), missing.use, missing.profile)
			if err == nil {
				continue
			}
			f.Log.Error("could not fill the warm pool", "error", err)
		}
		var again <-chan time.Time
		if unsettled {
			again = time.After(settleTime)
		}
		select {
		case <-f.poolChange:
		case <-again:
		case <-f.ctx.Done():
		}
	}
}

// tendPool stops the members that should go. It returns a quota of which to
// start one now, and whether the pool has yet to reach its size.
func (f *Fleet) tendPool() (missing *quota, unsettled bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var short []*quota
	keep := map[*Sandbox]bool{}
	for _, q := range f.quotas() {
		count, stuck := 0, false
		for _, s := range f.pool {
			if status := s.Status(); status.Live() && count < q.size && f.isCurrentFor(s, q.profile, q.use) {
				keep[s], stuck = true, stuck || status.State == api.StateQueued
				count++
			} else if !status.Live() && status.Reason.Cause != string(Surplus) && s.poolKey() == q.key {
				stuck = true // it has failed, and the pause begins when it has ended
			}
		}
		if count < q.size {
			unsettled = true
			if !stuck && !time.Now().Before(f.poolRetries[q.key].at) {
				short = append(short, q)
			}
		}
	}
	for _, s := range f.pool {
		if !keep[s] && s.Status().Live() {
			s.beginStop(Surplus.because("The warm pool no longer needs it."))
		}
	}

	// Half of the starts at once stay free for people.
	starting := 0
	var wantRoom []*Sandbox
	for _, s := range f.line {
		if status := s.Status(); status.Lacking != "" && !s.Pooled() {
			wantRoom = append(wantRoom, s)
		} else if status.State == api.StateStarting {
			starting++
		}
	}
	if len(wantRoom) > 0 {
		f.stopPoolForRoom(wantRoom)
		return nil, len(f.pool) > 0
	}
	if len(short) == 0 || starting >= (f.Config.MaxStarts+1)/2 {
		return nil, unsettled
	}
	return short[0], true
}

// stopPoolForRoom stops a member for each person who waits for room, and all members
// that wait for room themselves, which the cluster might serve first.
func (f *Fleet) stopPoolForRoom(people []*Sandbox) {
	reason := Surplus.because("It gave way to somebody who needed the room.")
	settled := time.Since(f.poolGaveWay) >= settleTime
	for _, s := range f.pool {
		if s.Status().State == api.StateQueued {
			s.beginStop(reason)
		}
		settled = settled && s.Status().Live()
	}
	if !settled {
		return
	}
	for _, other := range people {
		for _, s := range slices.Backward(f.pool) {
			if s.Status().Live() && s.competesWith(other) {
				s.beginStop(reason)
				break
			}
		}
	}
}
