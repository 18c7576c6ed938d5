package admin

import (
	"net/http"
	"slices"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/audit"
	"github.com/sandhub/sandhub/hubserver/internal/usage"
)

type usageView struct {
	api.Usage
	Kinds []string
	Peak  float64 // the most that a day cost
}

// Percent is a cost's height in the chart.
func (view usageView) Percent(cost float64) float64 { return 100 * cost / max(view.Peak, 1e-12) }

// LastDay labels the chart's right end.
func (view usageView) LastDay() string { return view.Days[len(view.Days)-1].Date }

func (s *Site) usagePage(w http.ResponseWriter, _ *http.Request, _ audit.Actor) {
	report, err := s.Ledger.Report(usage.LastDays(usage.LimitDays))
	if err != nil {
		s.failed(w, err)
		return
	}
	view := usageView{Usage: report, Kinds: []string{api.UsageInteractive, api.UsageScheduled, api.UsagePool}}
	view.Limit, view.Alert, view.Sessions = s.Ledger.Limit, s.Ledger.Alert(), slices.Clip(report.Sessions[:min(len(report.Sessions), maxRows)])
	for _, day := range report.Days {
		total := 0.0
		for _, cost := range day.ByKind {
			total += cost
		}
		view.Peak = max(view.Peak, total)
	}
	s.Pages.Render(w, http.StatusOK, "admin-usage", view)
}
