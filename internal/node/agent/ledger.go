package agent

import (
	"context"
	"maps"
	"strings"
	"sync"

	"github.com/sandhub/sandhub/internal/node/containerspec"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A ledger has the sandboxes that the agent has started, for any hub, and what they reserve.
// All of it can be had from Docker again.
type ledger struct {
	mu      sync.Mutex
	entries map[string]*entry // by job
	changed chan struct{}     // closed and replaced by each change
}

type entry struct {
	containerspec.Record
	launched chan struct{}   // closed once no call to create or start it is under way
	wanted   context.Context // ends when its removal begins
	abandon  context.CancelFunc

	// These belong to ledger.mu.
	phase   sandbox.Phase
	failure *sandbox.Failure
}

func newLedger() *ledger {
	return &ledger{entries: map[string]*entry{}, changed: make(chan struct{})}
}

func (l *ledger) announce() {
	close(l.changed)
	l.changed = make(chan struct{})
}

// admit returns a new entry if the sandbox fits, and neither that nor a lack if it has one.
func (l *ledger) admit(launch nodeapi.Launch, demand nodeapi.Demand, total capacity) (e *entry, lacking string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.entries[launch.Job] != nil {
		return nil, ""
	}
	claim, lacking := l.leftOf(total, anyJob).claim(demand)
	if lacking != "" {
		return nil, lacking
	}
	e = l.add(launch.Job, containerspec.Record{Class: demand.Class, ImageID: launch.Spec.Image, Claim: claim})
	return e, ""
}

// adopt returns a job's entry, which it makes from a container's labels if an earlier agent started that.
func (l *ledger) adopt(job string, labels map[string]string) *entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.entries[job] == nil {
		record, _ := containerspec.ReadRecord(labels) // without one, it is cut off, and reserves nothing
		close(l.add(job, record).launched)
	}
	return l.entries[job]
}

func (l *ledger) add(job string, record containerspec.Record) *entry {
	e := &entry{Record: record, launched: make(chan struct{}), phase: sandbox.Starting}
	e.wanted, e.abandon = context.WithCancel(context.Background())
	l.entries[job] = e
	l.announce()
	return e
}

func (l *ledger) find(job string) *entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.entries[job]
}

// advance never changes an entry that has ended.
func (l *ledger) advance(e *entry, phase sandbox.Phase, failure *sandbox.Failure) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.phase != sandbox.Ended {
		e.phase, e.failure = phase, failure
		l.announce()
	}
}

func (l *ledger) drop(job string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.entries, job)
	l.announce()
}

// unended returns the entries that hold their claims.
func (l *ledger) unended() map[string]*entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := maps.Clone(l.entries)
	maps.DeleteFunc(all, func(_ string, e *entry) bool { return e.phase == sandbox.Ended })
	return all
}

func anyJob(string) bool { return true }

// left returns what the claims of the jobs that count leave of a total.
func (l *ledger) left(total capacity, counts func(job string) bool) capacity {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.leftOf(total, counts)
}

func (l *ledger) leftOf(total capacity, counts func(job string) bool) capacity {
	for job, e := range l.entries {
		if e.phase != sandbox.Ended && counts(job) {
			total = total.less(e.Claim)
		}
	}
	return total
}

// statuses returns one hub's sandboxes, and a channel that is closed when any hub's change.
func (l *ledger) statuses(jobPrefix string) (all []sandbox.Status, changed <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for job, e := range l.entries {
		if id, ours := idWithin(jobPrefix, job); ours {
			all = append(all, sandbox.Status{ID: id, Phase: e.phase, ImageID: e.ImageID, Failure: e.failure})
		}
	}
	return all, l.changed
}

// idWithin also tells a hub's jobs from those of a hub whose id merely begins like its own.
func idWithin(jobPrefix, job string) (string, bool) {
	id, ok := strings.CutPrefix(job, jobPrefix)
	return id, ok && sandbox.ValidID(id)
}
