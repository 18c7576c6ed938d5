package tools

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/sandhub/sandhub/hubserver/internal/apierr"
)

// A browser saves a download by itself, and tells a page nothing of it. So the page
// names each transfer, and asks the hub how it goes.

const keptTransfers = 16

type transfers struct {
	mu     sync.Mutex
	recent []*transfer
}

type transfer struct {
	id string

	mu    sync.Mutex
	state transferState
}

type transferState struct {
	Done    int64  `json:"done"`
	Total   int64  `json:"total"` // 0 if it is not known
	Ended   bool   `json:"ended"`
	Error   string `json:"error,omitempty"`
	Status  int    `json:"status,omitempty"` // of the error
	Lacking string `json:"lacking,omitempty"`
}

func (t *transfer) update(edit func(*transferState)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	edit(&t.state)
}

func (t *transfer) report(done, total int64) {
	t.update(func(s *transferState) { s.Done, s.Total = done, max(total, 0) })
}

// Write counts bytes as done.
func (t *transfer) Write(p []byte) (int, error) {
	t.update(func(s *transferState) { s.Done += int64(len(p)) })
	return len(p), nil
}

func (t *Tools) transfersOf(c Call) *transfers {
	known, ok := t.transfers.LoadOrStore(c.Sandbox, &transfers{})
	if box := c.Sandbox; !ok {
		context.AfterFunc(box.Context(), func() { t.transfers.Delete(box) })
	}
	return known.(*transfers)
}

// track keeps the outcome of run, if the query has a name for it.
func (t *Tools) track(c Call, run func(*transfer) error) error {
	const longestID = 64
	progress := &transfer{}
	if id := c.URL.Query().Get("track"); id != "" && len(id) <= longestID {
		all := t.transfersOf(c)
		all.mu.Lock()
		progress.id = string([]byte(id)) // which lets go of the rest of the URL
		all.recent = append(slices.Clone(all.recent[max(len(all.recent)-keptTransfers+1, 0):]), progress)
		all.mu.Unlock()
	}
	err := run(progress)
	progress.update(func(s *transferState) {
		if s.Ended = true; err != nil {
			refusal := Explain(err)
			s.Error, s.Status = refusal.Detail, refusal.Status
		}
	})
	return err
}

func (t *Tools) tellProgress(c Call) error {
	all := t.transfersOf(c)
	all.mu.Lock()
	recent := all.recent
	all.mu.Unlock()
	i := slices.IndexFunc(recent, func(one *transfer) bool { return one.id == c.name })
	if i < 0 {
		return apierr.New(http.StatusNotFound, "The hub knows of no such transfer.")
	}
	var state transferState
	recent[i].update(func(s *transferState) { state = *s })
	return answer(c, state)
}
