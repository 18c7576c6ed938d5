package usage

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sandhub/sandhub/hubserver/internal/store"
)

// LimitDays is the window that spend_limit is for.
const LimitDays = 30

// freshFor keeps a panel that is left open from adding up a month every two seconds.
// A sum that took long stays fresh for longer.
const freshFor = 10 * time.Second

// A Ledger reads the sandboxes' own records.
type Ledger struct {
	// Limit is the spend_limit, or nil.
	Limit *float64

	store *store.Store
	log   *slog.Logger

	mu    sync.Mutex
	due   time.Time
	alert *string
}

// New returns a ledger, and adds its metric.
func New(db *store.Store, limit *float64, metrics prometheus.Registerer, log *slog.Logger) *Ledger {
	l := &Ledger{Limit: limit, store: db, log: log}
	promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{Name: "sandhub_spend_over_limit", Help: "1 while 30 days have cost more than spend_limit."}, func() float64 {
		if l.Alert() != nil {
			return 1
		}
		return 0
	})
	return l
}

// Alert is a sentence while the spend is over the limit, and nil otherwise.
func (l *Ledger) Alert() *string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Limit == nil || time.Now().Before(l.due) {
		return l.alert
	}
	began := time.Now()
	report, err := l.Report(LastDays(LimitDays))
	if err != nil {
		l.log.Error("could not add up the spend", "error", err)
		return l.alert
	}
	known := l.alert != nil
	if l.due, l.alert = time.Now().Add(max(freshFor, 50*time.Since(began))), nil; report.Spend > *l.Limit {
		l.alert = new(fmt.Sprintf("The last %d days have cost %.2f, which is over the spend_limit of %g. Nothing is stopped.", LimitDays, report.Spend, *l.Limit))
		if !known {
			l.log.Warn(*l.alert)
		}
	}
	return l.alert
}

// Watch has the log tell of an alert even if nobody looks, until ctx ends.
func (l *Ledger) Watch(ctx context.Context) {
	for l.Limit != nil {
		select {
		case <-time.After(time.Minute):
			l.Alert()
		case <-ctx.Done():
			return
		}
	}
}
