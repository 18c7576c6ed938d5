package fleet

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	starts  prometheus.Histogram
	ends    *prometheus.CounterVec
	claims  prometheus.Counter
	unsaved prometheus.Counter
}

func newMetrics(registry prometheus.Registerer) metrics {
	with := promauto.With(registry)
	m := metrics{
		starts: with.NewHistogram(prometheus.HistogramOpts{
			Name: "sandhub_start_seconds", Help: "From a sandbox's turn in line until it is ready.",
			Buckets: prometheus.ExponentialBuckets(0.125, 2, 12),
		}),
		ends:    with.NewCounterVec(prometheus.CounterOpts{Name: "sandhub_ends_total", Help: "Sandboxes that have ended."}, []string{"cause"}),
		claims:  with.NewCounter(prometheus.CounterOpts{Name: "sandhub_pool_claims_total", Help: "Sandboxes handed out from the warm pool."}),
		unsaved: with.NewCounter(prometheus.CounterOpts{Name: "sandhub_workspaces_unsaved_total", Help: "Saves of a workspace that left files out, or failed."}),
	}
	for _, cause := range Failures {
		m.ends.WithLabelValues(cause) // a rule sees an increase only from a value that it knows
	}
	return m
}
