package proxy

import (
	"errors"
	"io"
	"sync/atomic"

	"github.com/sandhub/sandhub/hubserver/internal/budget"
)

const (
	maxHeaderBytes = 256 << 10 // for the 1xx answers and the last one together

	// freeHeaderBytes is one read, most of which is usually the body.
	freeHeaderBytes = 4 << 10
)

// A headMeter charges a request for its answer's headers as they come, since an app can stall at any point.
type headMeter struct {
	from    io.Reader
	lease   *budget.Lease
	size    int
	reading atomic.Bool
}

func (m *headMeter) begin(lease *budget.Lease) {
	m.lease, m.size = lease, 0
	m.reading.Store(true)
}

func (m *headMeter) end() { m.reading.Store(false) }

func (m *headMeter) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	if !m.reading.Load() {
		return n, err
	}
	if m.size += n; m.size > maxHeaderBytes {
		return 0, errors.New("the app's headers are too long")
	} else if m.size > freeHeaderBytes && m.lease.Grow(int64(budget.HeadCost*n)) != nil {
		return 0, budget.ErrSpent
	}
	return n, err
}
