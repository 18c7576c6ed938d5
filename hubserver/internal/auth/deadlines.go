package auth

import (
	"net/http"
	"time"
)

// How long anybody may take over a request and over its answer, so that strangers
// cannot keep the hub's sockets.
const (
	ReadTimeout  = 30 * time.Second
	WriteTimeout = 2 * time.Minute
)

// LiftDeadlines lets a known caller's request take as long as it likes. They
// start anew with restore, since net/http may still read and write after the handler.
func LiftDeadlines(w http.ResponseWriter, r *http.Request) (restore func()) {
	deadlines, hasBody := http.NewResponseController(w), r.ContentLength != 0
	set := func(read, write time.Time) {
		if hasBody {
			_ = deadlines.SetReadDeadline(read)
		}
		_ = deadlines.SetWriteDeadline(write)
	}
	set(time.Time{}, time.Time{})
	return func() {
		now := time.Now()
		set(now.Add(ReadTimeout), now.Add(WriteTimeout))
	}
}
