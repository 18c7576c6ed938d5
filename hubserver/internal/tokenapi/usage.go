package tokenapi

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/usage"
)

const longestWindow = 3660 // days

func (a *API) addUsageRoute() {
	streamRoute[none, api.Usage](a, "GET /api/compute/usage", "Get usage", "application/json", a.usage,
		queryParameter("days", "How far back from until. Default: 30."),
		queryParameter("since", "A date, or an RFC 3339 time, in place of days."),
		queryParameter("until", "Likewise. Default: now."),
		queryParameter("format", "json or csv. Accept: text/csv works too."))
}

func (a *API) usage(c call, _ none) error {
	q, err := readWindow(c.URL.Query())
	if err != nil {
		return &api.Error{Status: http.StatusBadRequest, Detail: err.Error()}
	}
	if !c.by.Root {
		q.User = c.by.Name
	}
	switch format := strings.ToLower(strings.TrimSpace(c.URL.Query().Get("format"))); {
	case format == "csv", format == "" && strings.HasPrefix(c.Header.Get("Accept"), "text/csv"):
		c.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		if a.Ledger.WriteCSV(q, c.w) != nil {
			panic(http.ErrAbortHandler)
		}
		return nil
	case format != "" && format != "json":
		return apierr.New(http.StatusBadRequest, `format %.20q does not exist. Write "json" or "csv".`, format)
	}
	report, err := a.Ledger.Report(q)
	if err != nil {
		return err
	}
	if c.by.Root {
		report.Limit, report.Alert = a.Ledger.Limit, a.Ledger.Alert()
	}
	c.answer(report)
	return nil
}

func readWindow(query url.Values) (q usage.Query, err error) {
	days, err := strconv.Atoi(cmp.Or(strings.TrimSpace(query.Get("days")), "30"))
	if err != nil || days < 1 || days > longestWindow {
		return q, fmt.Errorf("days is not a whole number from 1 to %d.", longestWindow)
	}
	moment := func(name string, fallback time.Time) time.Time {
		// In a query, the plus of a time zone arrives as a space.
		text := strings.ReplaceAll(strings.TrimSpace(query.Get(name)), " ", "+")
		for _, layout := range []string{time.DateOnly, time.RFC3339} {
			if at, err := time.Parse(layout, text); err == nil {
				return at.UTC()
			}
		}
		if text != "" {
			err = fmt.Errorf("%s %.40q is not a date or a time. Write, for example, 2027-03-01 or 2027-03-01T09:00:00Z.", name, text)
		}
		return fallback
	}
	now := time.Now().UTC()
	if q.Until = moment("until", now); q.Until.After(now) {
		q.Until = now
	}
	q.Since = moment("since", q.Until.AddDate(0, 0, -days))
	if err == nil && (q.Since.After(q.Until) || q.Since.Before(q.Until.AddDate(0, 0, -longestWindow))) {
		err = fmt.Errorf("since is after until, or more than %d days before it.", longestWindow)
	}
	return q, err
}
