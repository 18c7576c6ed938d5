package tokenapi

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sandhub/sandhub/hubserver/api"
)

var (
	seatsMetric     = prometheus.NewDesc("sandhub_seats", "Seats, with or without a sandbox.", []string{"workshop"}, nil)
	poolMetric      = prometheus.NewDesc("sandhub_pool_ready", "Sandboxes that wait, ready, in the warm pool.", []string{"profile"}, nil)
	sandboxesMetric = prometheus.NewDesc("sandhub_sandboxes", "Each seat's latest sandbox, and live kernels and jobs, by state.", []string{"state"}, nil)
)

func (a *API) metrics() http.Handler {
	a.Metrics.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		census{a},
	)
	return promhttp.HandlerFor(a.Metrics, promhttp.HandlerOpts{})
}

// census counts when it is asked, so nothing has to keep gauges up to date.
type census struct{ *API }

func (census) Describe(out chan<- *prometheus.Desc) {
	out <- seatsMetric
	out <- poolMetric
	out <- sandboxesMetric
}

func (c census) Collect(out chan<- prometheus.Metric) {
	seats := map[string]float64{}
	for _, s := range c.Seats.List() {
		seats[s.Workshop]++
	}
	for _, w := range c.Catalog.Workshops() {
		out <- prometheus.MustNewConstMetric(seatsMetric, prometheus.GaugeValue, seats[w.Name], w.Name)
	}
	states := map[api.State]float64{api.StateQueued: 0, api.StateStarting: 0, api.StateRunning: 0, api.StateStopping: 0, api.StateEnded: 0}
	ready := map[string]float64{}
	for _, s := range c.Fleet.All() {
		if state := s.Status().State; !s.Pooled() {
			states[state]++
		} else if state == api.StateRunning {
			ready[s.Profile.Name]++
		}
	}
	for _, p := range c.Catalog.Profiles() {
		out <- prometheus.MustNewConstMetric(poolMetric, prometheus.GaugeValue, ready[p.Name], p.Name)
	}
	for state, count := range states {
		out <- prometheus.MustNewConstMetric(sandboxesMetric, prometheus.GaugeValue, count, string(state))
	}
}
