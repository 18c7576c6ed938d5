package auth

import (
	"net/http"
	"net/netip"
	"sync"

	"golang.org/x/time/rate"
)

// A room behind one address can make a hundred typos a minute, all at once.
const (
	wrongPerSecond = 2
	wrongBurst     = 200
	maxAddresses   = 100_000
)

// A Throttle slows down guessing. Only wrong keys count, by address. While an
// address is over the limit no key of its is looked at, or the guessing would go on.
type Throttle struct {
	mu      sync.Mutex
	buckets map[netip.Prefix]*rate.Limiter
}

// Try calls check unless the request's address has been wrong too often. In
// that case it sets Retry-After.
func (t *Throttle) Try(w http.ResponseWriter, r *http.Request, check func() bool) (right, throttled bool) {
	network := NetworkOf(ClientAddr(r))
	t.mu.Lock()
	defer t.mu.Unlock()
	bucket := t.buckets[network]
	if bucket != nil && bucket.Tokens() < 1 {
		w.Header().Set("Retry-After", "1")
		return false, true
	}
	if check() {
		return true, false
	}
	if bucket == nil {
		if t.buckets == nil || len(t.buckets) >= maxAddresses {
			t.buckets = map[netip.Prefix]*rate.Limiter{}
		}
		bucket = rate.NewLimiter(wrongPerSecond, wrongBurst)
		t.buckets[network] = bucket
	}
	bucket.Allow()
	return false, false
}
