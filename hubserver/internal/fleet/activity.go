package fleet

import (
	"sync/atomic"
	"time"
)

// activity is when a sandbox was last in use, in Unix nanoseconds of the fleet's time.
type activity struct {
	certain atomic.Int64 // a page was opened, or the app said so
	sent    atomic.Int64 // something was sent since the app last reported

	report atomic.Pointer[report] // the last

	limit atomic.Int64                // see LimitIdle
	busy  atomic.Pointer[func() bool] // see KeepWhile

	changed chan struct{} // wakes the reaper
}

// A report is a time by the app's clock, and when the hub got it.
type report struct{ said, received time.Time }

func (a *activity) open(at time.Time) {
	a.changed = make(chan struct{}, 1)
	if !at.IsZero() {
		a.certain.Store(at.UnixNano())
	}
}

// Visited notes that the owner has opened one of the sandbox's pages.
func (s *Sandbox) Visited() { s.activity.certain.Store(s.fleet.now().UnixNano()) }

// Sent notes that the owner's browser has sent the sandbox something.
func (s *Sandbox) Sent() { s.activity.sent.Store(s.fleet.now().UnixNano()) }

// Reported takes the app's word for when it was last in use. The app knows its
// own background chatter, so that overrules whatever was sent until now.
func (s *Sandbox) Reported(said time.Time) {
	a, now := &s.activity, s.fleet.now()
	at := said.Add(-s.fleet.wallClockOffset())
	// However far the two clocks are apart, what is new since the last report happened after that.
	if last := a.report.Swap(&report{said, now}); last != nil && said.After(last.said) && at.Before(last.received) {
		at = last.received
	}
	if at.After(now) {
		at = now
	}
	if at.After(time.Unix(0, a.certain.Load())) {
		a.certain.Store(at.UnixNano())
	}
	a.sent.Store(0)
	signal(a.changed)
}

// LimitIdle shortens the idle timeout, unless limit is zero. The next hub will not know it.
func (s *Sandbox) LimitIdle(limit time.Duration) {
	s.activity.limit.Store(int64(limit))
	signal(s.activity.changed)
}

// KeepWhile tells how to find out whether a kernel is in use.
func (s *Sandbox) KeepWhile(busy func() bool) { s.activity.busy.Store(&busy) }

// ActiveAt returns when the sandbox was last in use, or the zero time.
func (s *Sandbox) ActiveAt() time.Time { return shift(s.activity.latest(), s.fleet.wallClockOffset()) }

func (a *activity) latest() time.Time {
	if latest := max(a.certain.Load(), a.sent.Load()); latest != 0 {
		return time.Unix(0, latest).UTC()
	}
	return time.Time{}
}

const activitySaveInterval = 30 * time.Second

// keepSavingActivity saves the idle clocks now and then, off the proxy's path. After
// a step of the wall clock it saves all times anew, for the next hub.
func (f *Fleet) keepSavingActivity() {
	ticker := time.NewTicker(activitySaveInterval)
	defer ticker.Stop()
	for saved, step := f.openedAt, time.Duration(0); f.ctx.Err() == nil; {
		select {
		case <-ticker.C:
		case <-f.ctx.Done():
		}
		now, changed, stepped := f.now(), map[string]time.Time{}, f.wallClockOffset() != step
		step = f.wallClockOffset()
		for _, s := range f.All() {
			if stepped {
				s.saveOrLog()
			}
			// A report can be about a time before the last save.
			if s.Status().Live() && s.activity.latest().After(saved.Add(-reportLag)) {
				changed[s.ID] = s.ActiveAt()
			}
		}
		if len(changed) == 0 {
			continue
		}
		if err := f.Store.SetActiveAt(changed); err != nil {
			f.Log.Error("could not save the idle clocks", "error", err)
			continue
		}
		saved = now
	}
}

// reportLag is a little more than JupyterHub's apps leave between reports.
const reportLag = 6 * time.Minute
