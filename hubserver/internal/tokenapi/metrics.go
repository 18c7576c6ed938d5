package tokenapi

import (
	"cmp"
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

	unmetMetric       = prometheus.NewDesc("sandhub_unmet_sandboxes", "Sandboxes that would start if the cluster had more room.", []string{"profile"}, nil)
	unmetMemoryMetric = prometheus.NewDesc("sandhub_unmet_memory_bytes", "The memory that those ask for, less any VM's own.", []string{"profile"}, nil)
	unmetCPUMetric    = prometheus.NewDesc("sandhub_unmet_cpu_cores", "The CPU that those would reserve.", []string{"profile"}, nil)
)

func (a *API) metrics() http.Handler {
	a.Metrics.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		hubCollector{a},
	)
	if a.Fleet.HasNodes() {
		a.Metrics.MustRegister(nodeCollector{a})
	}
	return promhttp.HandlerFor(a.Metrics, promhttp.HandlerOpts{})
}

// hubCollector counts when it is asked, so nothing has to keep gauges up to date.
type hubCollector struct{ *API }

func (hubCollector) Describe(out chan<- *prometheus.Desc) {
	out <- seatsMetric
	out <- poolMetric
	out <- sandboxesMetric
	out <- unmetMetric
	out <- unmetMemoryMetric
	out <- unmetCPUMetric
}

func (c hubCollector) Collect(out chan<- prometheus.Metric) {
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
	c.collectUnmet(out)
}

// collectUnmet gives a zero for each profile, which an autoscaler needs in order to scale down.
func (c hubCollector) collectUnmet(out chan<- prometheus.Metric) {
	type demand struct{ count, memory, cores float64 }
	byProfile := map[string]demand{}
	for _, p := range c.Catalog.Profiles() {
		byProfile[p.Name] = demand{}
	}
	for _, p := range c.Fleet.Unmet() {
		d := byProfile[p.Name]
		byProfile[p.Name] = demand{d.count + 1, d.memory + float64(p.MemoryBytes), d.cores + float64(cmp.Or(p.MilliCPUReserve, p.MilliCPU))/1000}
	}
	for name, d := range byProfile {
		out <- prometheus.MustNewConstMetric(unmetMetric, prometheus.GaugeValue, d.count, name)
		out <- prometheus.MustNewConstMetric(unmetMemoryMetric, prometheus.GaugeValue, d.memory, name)
		out <- prometheus.MustNewConstMetric(unmetCPUMetric, prometheus.GaugeValue, d.cores, name)
	}
}
