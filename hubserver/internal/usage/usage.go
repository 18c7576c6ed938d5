// Package usage reports what sandboxes have cost.
package usage

import (
	"cmp"
	"encoding/csv"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/store"
)

const (
	maxSessions = 1000 // in a report
	pageSize    = 500  // keeps the database free for others in between
	day         = 24 * time.Hour
)

// A Query is a window, and whose sessions count: everybody's if User is empty.
type Query struct {
	Since, Until time.Time
	User         string
}

// LastDays is the window that ends now.
func LastDays(days int) Query {
	now := time.Now().UTC()
	return Query{Since: now.AddDate(0, 0, -days), Until: now}
}

// sessions splits a sandbox's time into that with its user, and that in the pool.
func (q Query) sessions(c store.Charge) (all []api.Session) {
	add := func(s api.Session, from, to time.Time) {
		start, end := later(from, q.Since), q.Until
		if !to.IsZero() {
			s.EndedAt = &to
			end = earlier(to, end)
		}
		s.Sandbox, s.Profile, s.ProfileVersion, s.StartedAt = c.ID, c.Profile, c.Version, start
		s.Seconds, s.Cost = end.Sub(start).Seconds(), end.Sub(start).Hours()*c.CostPerHour
		if !end.Before(start) && (q.User == "" || (q.User == s.User && s.Workshop == "")) {
			all = append(all, s)
		}
	}
	if (&store.Sandbox{Workshop: c.Workshop, Use: c.Use}).Pooled() {
		add(api.Session{Kind: api.UsagePool}, c.ReservedAt, c.EndedAt)
		return all
	}
	used := api.Session{Kind: api.UsageInteractive, User: c.Use.User, NotebookID: c.Use.Notebook, Workshop: c.Workshop}
	if c.Use.Kind == store.JobKind {
		used.Kind = api.UsageScheduled
	} else if c.Workshop != "" {
		used.User = c.Owner
	}
	add(used, later(c.ReservedAt, c.ClaimedAt), c.EndedAt)
	if c.ClaimedAt.After(c.ReservedAt) {
		add(api.Session{Kind: api.UsagePool}, c.ReservedAt, c.ClaimedAt)
	}
	return all
}

func later(a, b time.Time) time.Time { return time.UnixMilli(max(a.UnixMilli(), b.UnixMilli())).UTC() }
func earlier(a, b time.Time) time.Time {
	return time.UnixMilli(min(a.UnixMilli(), b.UnixMilli())).UTC()
}

func (l *Ledger) each(q Query, visit func(api.Session) error) error {
	for below := int64(math.MaxInt64); ; {
		page, err := l.store.Charges(q.Since, below, pageSize)
		for _, charge := range page {
			below = charge.Sequence
			for _, s := range q.sessions(charge) {
				err = cmp.Or(err, visit(s))
			}
		}
		if err != nil || len(page) < pageSize {
			return err
		}
	}
}

func byKind() map[string]float64 {
	return map[string]float64{api.UsageInteractive: 0, api.UsageScheduled: 0, api.UsagePool: 0}
}

// Report sums up a window.
func (l *Ledger) Report(q Query) (api.Usage, error) {
	report := api.Usage{Since: q.Since, Until: q.Until, ByKind: byKind(), Sessions: []api.Session{}}
	firstDay := q.Since.Truncate(day)
	for at := firstDay; !at.After(q.Until); at = at.Add(day) {
		report.Days = append(report.Days, api.UsageDay{Date: at.UTC().Format(time.DateOnly), ByKind: byKind()})
	}
	err := l.each(q, func(s api.Session) error {
		report.Spend += s.Cost
		report.ByKind[s.Kind] += s.Cost
		end := s.StartedAt.Add(time.Duration(s.Seconds * float64(time.Second)))
		for at := s.StartedAt.Truncate(day); s.Seconds > 0 && at.Before(earlier(end, q.Until)); at = at.Add(day) {
			share := earlier(end, at.Add(day)).Sub(later(s.StartedAt, at)).Seconds() / s.Seconds
			report.Days[at.Sub(firstDay)/day].ByKind[s.Kind] += s.Cost * share
		}
		if report.Truncated = len(report.Sessions) == maxSessions; !report.Truncated {
			report.Sessions = append(report.Sessions, s)
		}
		return nil
	})
	return report, err
}

// WriteCSV writes every session. No cell can be taken for a formula, since all
// names begin with a letter or a digit.
func (l *Ledger) WriteCSV(q Query, out io.Writer) error {
	w := csv.NewWriter(out)
	_ = w.Write([]string{"sandbox", "kind", "user", "notebookId", "workshop", "profile", "profileVersion", "startedAt", "endedAt", "seconds", "cost"})
	err := l.each(q, func(s api.Session) error {
		ended := ""
		if s.EndedAt != nil {
			ended = s.EndedAt.Format(time.RFC3339)
		}
		return w.Write([]string{
			s.Sandbox, s.Kind, s.User, s.NotebookID, s.Workshop, s.Profile, s.ProfileVersion, s.StartedAt.Format(time.RFC3339), ended,
			strconv.FormatFloat(s.Seconds, 'f', 3, 64), strconv.FormatFloat(s.Cost, 'f', 8, 64),
		})
	})
	w.Flush()
	return cmp.Or(err, w.Error())
}
