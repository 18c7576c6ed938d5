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
	sandboxesMetric = prometheus.NewDesc("sandhub_sandboxes", "The latest sandbox of each owner, by state.", []string{"state"}, nil)
)

func (a *API) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		census{a},
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// census counts when it is asked, so nothing has to keep gauges up to date.
type census struct{ *API }

func (census) Describe(out chan<- *prometheus.Desc) {
	out <- seatsMetric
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
	for _, s := range c.Fleet.All() {
		states[s.Status().State]++
	}
	for state, count := range states {
		out <- prometheus.MustNewConstMetric(sandboxesMetric, prometheus.GaugeValue, count, string(state))
	}
}
