// Package budget bounds the memory that a seat, a token or a stranger can make the hub hold.
// What it counts are estimates, made to err on the high side.
package budget

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
)

const (
	// An account can always have assured. Beyond that, and up to most, all draw on one surplus.
	assured = 12 << 20
	most    = 48 << 20
	surplus = 64 << 20

	// requestCost is that of a connection each way, with their goroutines and buffers.
	requestCost = 80 << 10

	// fieldCost is what a header takes in a map, besides its text.
	fieldCost = 100

	// HeadCost is what a byte of unparsed headers may become, if each is as short as can be.
	HeadCost = 20

	// uploadWindow is what HTTP/2 lets a client send before anybody reads.
	uploadWindow = 1 << 20
)

// ErrSpent is the error of one who has too much under way.
var ErrSpent = errors.New("too much is under way at once")

// A Budget is all of a hub's accounts. The zero value is ready.
type Budget struct {
	mu    sync.Mutex
	drawn int64 // of the surplus
}

// An Account is what one seat or token holds. The zero value holds nothing.
type Account struct{ held int64 }

// change refuses only to add.
func (b *Budget) change(a *Account, by int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	drawn := b.drawn + max(a.held+by-assured, 0) - max(a.held-assured, 0)
	if by > 0 && (a.held+by > most || drawn > surplus) {
		return false
	}
	a.held, b.drawn = a.held+by, drawn
	return true
}

// A Lease is what one request holds of an account. A nil one allows everything.
type Lease struct {
	budget  *Budget
	account *Account

	mu     sync.Mutex
	held   int64
	closed bool
}

type leaseKey struct{}

// Admit moves a request from the lobby to an account, and returns it with its lease, which
// must be closed. The lease is nil if the account cannot bear it.
func (b *Budget) Admit(r *http.Request, a *Account) (*http.Request, *Lease) {
	lease := &Lease{budget: b, account: a}
	if lease.Grow(requestCost+costOf(r)) != nil {
		return r, nil
	}
	LeaveLobby(r)
	return r.WithContext(context.WithValue(r.Context(), leaseKey{}, lease)), lease
}

// costOf counts the headers twice, since the proxy copies them.
func costOf(r *http.Request) int64 {
	size := len(r.RequestURI)
	for name, values := range r.Header {
		for _, value := range values {
			size += fieldCost + len(name) + len(value)
		}
	}
	cost := 2 * int64(size)
	if r.ProtoMajor == 2 && r.ContentLength < 0 {
		cost += uploadWindow
	} else if r.ProtoMajor == 2 {
		cost += min(r.ContentLength, uploadWindow)
	}
	return cost
}

// LeaseOf returns the lease of the request that ctx is from, or nil.
func LeaseOf(ctx context.Context) *Lease {
	lease, _ := ctx.Value(leaseKey{}).(*Lease)
	return lease
}

// Grow adds to the lease, or gives back if size is negative.
func (l *Lease) Grow(size int64) error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || !l.budget.change(l.account, size) {
		return ErrSpent
	}
	l.held += size
	return nil
}

// Close gives back all that the lease holds.
func (l *Lease) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.budget.change(l.account, -l.held)
	l.held, l.closed = 0, true
}

// ReadAll reads a message, which stays on the lease until release. It is charged
// for the slack of its buffer, and for what it is decoded to.
func (l *Lease) ReadAll(from io.Reader) (message []byte, release func(), err error) {
	metered := &meter{Reader: from, lease: l}
	message, err = io.ReadAll(metered)
	return message, func() { _ = l.Grow(-metered.charged) }, err
}

type meter struct {
	io.Reader
	lease   *Lease
	charged int64
}

func (m *meter) Read(p []byte) (int, error) {
	const cost = 4
	n, err := m.Reader.Read(p)
	if m.lease.Grow(int64(cost*n)) != nil {
		return 0, ErrSpent
	}
	m.charged += int64(cost * n)
	return n, err
}

// A Count is of requests that cost more than their memory.
type Count struct{ open atomic.Int32 }

// Enter reports whether there is room for one more, which must then Leave.
func (c *Count) Enter(most int32) bool {
	if c.open.Add(1) > most {
		c.Leave()
		return false
	}
	return true
}

// Leave follows an Enter that succeeded.
func (c *Count) Leave() { c.open.Add(-1) }
