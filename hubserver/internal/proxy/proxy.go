// Package proxy carries a browser's requests to its sandbox's app. Its caller
// has checked who is asking; it treats what comes back as hostile.
package proxy

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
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
	Failed func(w http.ResponseWriter, r *http.Request, s *fleet.Sandbox)

	upstreams sync.Map // *fleet.Sandbox → *httputil.ReverseProxy
}

const lastWrite = 10 * time.Second

// Serve passes a request under s.Prefix to the app.
func (p *Proxy) Serve(w http.ResponseWriter, r *http.Request, s *fleet.Sandbox) {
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
	p.upstream(s).ServeHTTP(answer, r)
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

func (p *Proxy) upstream(s *fleet.Sandbox) *httputil.ReverseProxy {
	if known, ok := p.upstreams.Load(s); ok {
		return known.(*httputil.ReverseProxy)
	}
	known, raced := p.upstreams.LoadOrStore(s, &httputil.ReverseProxy{
		Transport:  newTransport(s.Context(), s.DialApp),
		BufferPool: &buffers,
		ErrorLog:   slog.NewLogLogger(p.Log.Handler(), slog.LevelDebug),
		Rewrite:    func(r *httputil.ProxyRequest) { p.rewrite(r, s) },
		ModifyResponse: func(resp *http.Response) error {
			if resp.StatusCode < http.StatusContinue { // net/http reads it, and panics when it is to write it
				return errors.New("the app answered with the status " + resp.Status)
			}
			filterResponse(resp.Header)
			if conn, ok := resp.Body.(io.ReadWriteCloser); ok && resp.StatusCode == http.StatusSwitchingProtocols {
				resp.Body = &watchedSocket{ReadWriteCloser: conn, sent: s.Sent}
			}
			if s.Profile.App.StripPrefix {
				restorePrefix(resp.Header, s.Prefix)
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				p.Log.Debug("an app did not answer", "sandbox", s.ID, "error", err)
				p.Failed(w, r, s)
			}
		},
	})
	if !raced {
		context.AfterFunc(s.Context(), func() { p.upstreams.Delete(s) })
	}
	return known.(*httputil.ReverseProxy)
}

func (p *Proxy) rewrite(r *httputil.ProxyRequest, s *fleet.Sandbox) {
	// The path and query go on as the browser wrote them, even if Go would not have.
	target := url.URL{Scheme: "http", Host: "sandbox", Path: r.In.URL.Path, RawPath: r.In.URL.RawPath,
		RawQuery: r.In.URL.RawQuery, ForceQuery: r.In.URL.ForceQuery}
	filterRequest(r.Out.Header)
	if s.Profile.App.StripPrefix {
		prefix := strings.TrimSuffix(s.Prefix, "/")
		target.Path, target.RawPath = strings.TrimPrefix(target.Path, prefix), strings.TrimPrefix(target.RawPath, prefix)
		r.Out.Header.Set("X-Forwarded-Prefix", prefix)
	}
	r.Out.URL = &target
	r.SetXForwarded()
	r.Out.Header.Set("X-Forwarded-Proto", p.Scheme)
}

type bufferPool struct{ pool sync.Pool }

const bufferSize = 32 << 10

var buffers = bufferPool{sync.Pool{New: func() any { return new([bufferSize]byte) }}}

func (b *bufferPool) Get() []byte       { return b.pool.Get().(*[bufferSize]byte)[:] }
func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
