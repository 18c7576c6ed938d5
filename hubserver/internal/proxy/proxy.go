// Package proxy carries a browser's requests to its sandbox's app and ports. Its caller
// has checked who is asking; it treats what comes back as hostile.
package proxy

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/fleet"
)

// A Proxy keeps a pool of connections to each sandbox, until that stops.
type Proxy struct {
	// Scheme is how browsers reach the hub: http or https.
	Scheme string
	Log    *slog.Logger

	// Failed answers a request that the app did not.
	Failed func(w http.ResponseWriter, r *http.Request, to Target, err error)

	apps     sync.Map // *fleet.Sandbox → *httputil.ReverseProxy
	previews sync.Map // *fleet.Sandbox → *previews
}

const lastWrite = 10 * time.Second

// Serve passes a request under s.Prefix to the app.
func (p *Proxy) Serve(w http.ResponseWriter, r *http.Request, s *fleet.Sandbox) {
	known, ok := p.apps.Load(s)
	if !ok {
		to := Target{Sandbox: s, Prefix: s.Prefix, Strip: s.Profile.App.StripPrefix}
		if known, ok = p.apps.LoadOrStore(s, p.newUpstream(s.Context(), to, s.DialApp, maxIdle)); !ok {
			context.AfterFunc(s.Context(), func() { p.apps.Delete(s) })
		}
	}
	forward(w, r, s, known.(*httputil.ReverseProxy))
}

func forward(w http.ResponseWriter, r *http.Request, s *fleet.Sandbox, upstream *httputil.ReverseProxy) {
	// The app may answer while the upload goes on. HTTP/2 always allows that.
	browser := http.NewResponseController(w)
	_ = browser.EnableFullDuplex()
	// A browser that never reads must not keep its socket for longer than its sandbox.
	limited := make(chan struct{})
	stop := context.AfterFunc(s.Context(), func() {
		_ = browser.SetWriteDeadline(time.Now().Add(lastWrite))
		close(limited)
	})
	defer func() {
		if !stop() {
			<-limited
		}
	}()
	answer := &answerWriter{ResponseWriter: w, cookies: w.Header()["Set-Cookie"]}
	if r.ProtoMajor == 1 && r.ContentLength != 0 {
		answer.upload = &upload{ReadCloser: r.Body}
		r = r.WithContext(r.Context()) // a copy, since net/http goes by the type of its own request's body
		r.Body = answer.upload
	}
	upstream.ServeHTTP(answer, r)
}

// An upload tells whether it has all been read. If an answer in full duplex leaves
// some, net/http breaks the connection at the next request, so the answer must end it.
type upload struct {
	io.ReadCloser
	whole atomic.Bool
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		u.whole.Store(true)
	}
	return n, err
}

type bufferPool struct{ pool sync.Pool }

const bufferSize = 32 << 10

var buffers = bufferPool{sync.Pool{New: func() any { return new([bufferSize]byte) }}}

func (b *bufferPool) Get() []byte       { return b.pool.Get().(*[bufferSize]byte)[:] }
func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
