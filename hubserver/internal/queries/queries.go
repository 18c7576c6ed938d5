// Package queries is the one path by which SQL reaches the warehouse, from a cell and from the API alike.
package queries

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/hubserver/internal/warehouse"
	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/query"
)

const (
	maxStatement  = 60 << 10
	maxPerUser    = 32 // that run or wait
	writePatience = 30 * time.Second
	longestError  = 4 << 10
)

// A Service runs queries. Its Engine is nil if the hub has no warehouse.
type Service struct {
	Config    *config.Data
	Warehouse warehouse.Warehouse
	Engine    query.Engine
	Store     *store.Store
	Log       *slog.Logger

	mu       sync.Mutex
	underWay map[string]int // by user
	turns    chan struct{}
	closing  sync.RWMutex
}

// An Origin is who asks, and from where.
type Origin struct {
	User, Notebook, Cell, Job string

	// Show, if set, hears of the record before the caller does.
	Show func(api.QueryRecord)
}

// Close waits for the queries under way, whose callers must have been sent away.
func (s *Service) Close() {
	s.closing.Lock()
	defer s.closing.Unlock()
	if s.Engine != nil {
		s.Engine.Close()
		s.Warehouse.Close()
		s.Engine = nil
	}
}

func (s *Service) request(r *http.Request, q api.Query) (query.Request, error) {
	format := strings.ToLower(strings.TrimSpace(q.Format))
	req := query.Request{
		SQL:     strings.TrimSpace(strings.TrimPrefix(q.SQL, "\uFEFF")),
		Arrow:   format == "arrow" || (format == "" && strings.Contains(r.Header.Get("Accept"), api.ArrowStream)),
		MaxRows: min(cmp.Or(q.MaxRows, s.Config.QueryMaxRows), s.Config.QueryMaxRows), MaxBytes: s.Config.QueryMaxBytes,
	}
	switch {
	case s.Engine == nil:
		return req, apierr.New(http.StatusNotImplemented, "This hub has no warehouse. Its operator can set one in the config file.")
	case req.SQL == "" || len(req.SQL) > maxStatement || strings.ContainsRune(req.SQL, 0):
		return req, apierr.New(http.StatusBadRequest, "sql is empty, has a NUL byte, or is longer than %d KiB.", maxStatement>>10)
	case format != "" && format != "json" && format != "arrow":
		return req, apierr.New(http.StatusBadRequest, `format %.20q does not exist. Write "json" or "arrow".`, q.Format)
	case q.MaxRows < 0 || len(q.Cell) > 200:
		return req, apierr.New(http.StatusBadRequest, "maxRows is negative, or cell is longer than 200 bytes.")
	}
	return req, nil
}

// count adds to the number of a user's queries, and returns that.
func (s *Service) count(user string, change int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.underWay == nil {
		s.underWay, s.turns = map[string]int{}, make(chan struct{}, s.Config.QueryPoolSize)
	}
	count := s.underWay[user] + change
	if s.underWay[user] = count; count == 0 {
		delete(s.underWay, user)
	}
	return count
}

// Serve answers with a query's result. It returns an *api.Error only if it has written nothing.
func (s *Service) Serve(w http.ResponseWriter, r *http.Request, q api.Query, from Origin) error {
	s.closing.RLock()
	defer s.closing.RUnlock()
	req, err := s.request(r, q)
	if err != nil {
		return err
	}
	defer s.count(from.User, -1)
	if s.count(from.User, 1) > maxPerUser {
		return apierr.New(http.StatusTooManyRequests, "You have %d queries under way, which is the most.", maxPerUser)
	}
	record := api.QueryRecord{
		ID: strings.ToLower(rand.Text()[:16]), At: time.Now().UTC(), Statement: req.SQL,
		User: from.User, Notebook: from.Notebook, Cell: from.Cell, Job: from.Job,
	}
	out := &stream{w: w, arrow: req.Arrow}
	defer func() { _ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) }()
	summary, failure := s.run(r.Context(), req, out)
	record.Duration, record.RowCount, record.Truncated = time.Since(record.At).Seconds(), summary.Rows, summary.Truncated
	if failure != nil {
		failure.Detail = strings.ToValidUTF8(failure.Detail[:min(len(failure.Detail), longestError)], "")
		record.Error = &failure.Detail
	}
	if err := s.Store.AddQuery(record); err != nil {
		s.Log.Error("could not record a query", "error", err)
	}
	if from.Show != nil {
		from.Show(record)
	}
	if failure != nil && !out.begun {
		return failure
	}
	out.finish(record)
	return nil
}

func (s *Service) run(caller context.Context, req query.Request, out *stream) (summary query.Summary, failure *api.Error) {
	ctx, cancel := context.WithTimeout(caller, s.Config.QueryTimeout)
	defer cancel()
	var err error
	select {
	case s.turns <- struct{}{}:
		defer func() { <-s.turns }()
		var done func()
		if done, err = warehouse.Open(ctx, s.Warehouse, &req); err == nil {
			defer done()
			summary, err = s.Engine.Run(ctx, req, out)
		}
	case <-ctx.Done():
		err = ctx.Err()
	}
	refusal, refused := errors.AsType[*query.Refusal](err)
	switch {
	case err == nil:
		return summary, nil
	case refused:
		return summary, &api.Error{Status: http.StatusUnprocessableEntity, Detail: refusal.Text}
	case caller.Err() != nil || out.failed:
		return summary, &api.Error{Status: http.StatusRequestTimeout, Detail: "The query was cancelled, since its caller left."}
	case ctx.Err() != nil:
		return summary, &api.Error{Status: http.StatusGatewayTimeout, Detail: fmt.Sprintf("The query was stopped at query_timeout (%gs).", s.Config.QueryTimeout.Seconds())}
	}
	s.Log.Warn("a query failed", "error", err)
	return summary, &api.Error{Status: http.StatusBadGateway, Detail: "The query failed: " + err.Error() + "."}
}

// A stream sends its headers with the first byte, so that an earlier error gets a status.
type stream struct {
	w                    http.ResponseWriter
	arrow, begun, failed bool
}

func (s *stream) Write(p []byte) (int, error) {
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", map[bool]string{true: api.ArrowStream, false: "application/json"}[s.arrow])
	}
	_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(writePatience))
	n, err := s.w.Write(p)
	s.failed = err != nil
	return n, err
}

// finish ends JSON with the record's fields, and follows Arrow with a line. Arrow's
// readers never get to that if the stream is whole, and fail on it if it is not.
func (s *stream) finish(record api.QueryRecord) {
	encoded, _ := json.Marshal(record)
	if s.arrow {
		_, _ = fmt.Fprintf(s, "\n%s", encoded)
	} else {
		_, _ = fmt.Fprintf(s, "\n],%s\n", encoded[1:])
	}
}
