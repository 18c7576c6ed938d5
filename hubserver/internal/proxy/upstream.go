package proxy

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
)

// A Target is an app or a port, as it stands at one URL.
type Target struct {
	Sandbox *fleet.Sandbox
	Port    int    // of a preview, or 0 for the app
	Prefix  string // of its URLs, with a slash at each end
	Strip   bool   // it does not know of the prefix
}

// newUpstream closes its connections when life ends.
func (p *Proxy) newUpstream(life context.Context, to Target, dial func(context.Context) (net.Conn, error), mostIdle int) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Transport:      newTransport(life, dial, mostIdle),
		BufferPool:     &buffers,
		ErrorLog:       slog.NewLogLogger(p.Log.Handler(), slog.LevelDebug),
		Rewrite:        func(r *httputil.ProxyRequest) { to.rewrite(r, p.Scheme) },
		ModifyResponse: to.modify,
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				p.Log.Debug("an app did not answer", "sandbox", to.Sandbox.ID, "error", err)
				p.Failed(w, r, to, err)
			}
		},
	}
}

func (to Target) rewrite(r *httputil.ProxyRequest, scheme string) {
	// The path and query go on as the browser wrote them, even if Go would not have.
	target := url.URL{Scheme: "http", Host: "sandbox", Path: r.In.URL.Path, RawPath: r.In.URL.RawPath,
		RawQuery: r.In.URL.RawQuery, ForceQuery: r.In.URL.ForceQuery}
	filterRequest(r.Out.Header)
	if to.Strip {
		prefix := strings.TrimSuffix(to.Prefix, "/")
		target.Path, target.RawPath = strings.TrimPrefix(target.Path, prefix), strings.TrimPrefix(target.RawPath, prefix)
		r.Out.Header.Set("X-Forwarded-Prefix", prefix)
	} else if to.Port == 0 && isJupyterLabsLook(r.In, to.Prefix) {
		target.RawQuery = strings.TrimPrefix(target.RawQuery+"&no_track_activity=1", "&")
	}
	r.Out.URL = &target
	r.SetXForwarded()
	r.Out.Header.Set("X-Forwarded-Proto", scheme)
	if to.Port != 0 {
		// Dev servers answer only to a loopback name, against DNS rebinding. The gate has seen to that.
		r.Out.Host = "localhost:" + strconv.Itoa(to.Port)
		if r.In.Header.Get("Origin") == scheme+"://"+r.In.Host {
			r.Out.Header.Set("Origin", "http://"+r.Out.Host)
		}
	}
}

// isJupyterLabsLook finds the requests with which a tab polls and saves its layout, for ever. Jupyter would report each as somebody's work.
func isJupyterLabsLook(r *http.Request, prefix string) bool {
	_, hasToken := r.Header["X-Xsrftoken"]
	path := r.URL.Path[len(prefix)-1:]
	return hasToken && ((r.Method == http.MethodGet && strings.Contains(path, "/api/")) || strings.HasPrefix(path, "/lab/api/workspaces/"))
}

func (to Target) modify(resp *http.Response) error {
	if resp.StatusCode < http.StatusContinue { // net/http reads it, and panics when it is to write it
		return errors.New("the app answered with the status " + resp.Status)
	}
	filterResponse(resp.Header)
	if conn, ok := resp.Body.(io.ReadWriteCloser); ok && resp.StatusCode == http.StatusSwitchingProtocols {
		resp.Body = &watchedSocket{ReadWriteCloser: conn, sent: to.Sandbox.Sent}
	}
	if location := resp.Header.Get("Location"); location != "" && (to.Strip || to.Port != 0) {
		resp.Header.Set("Location", to.relocate(location, resp.Request.Header.Get("X-Forwarded-Host")))
	}
	if pages.IsNavigation(resp.Request) { // or Back would show it to the next person at that browser
		resp.Header.Set("Cache-Control", "no-store")
	}
	return nil
}

// relocate keeps a redirect inside the sandbox, for an app that does not know its prefix or its public name.
func (to Target) relocate(location, publicHost string) string {
	own := []string{publicHost}
	if port := strconv.Itoa(to.Port); to.Port != 0 {
		own = append(own, "localhost:"+port, "127.0.0.1:"+port, "[::1]:"+port, "0.0.0.0:"+port)
	}
	path := location
	if scheme, rest, absolute := strings.Cut(location, "//"); absolute && slices.Contains([]string{"", "http:", "https:"}, strings.ToLower(scheme)) {
		end := strings.IndexAny(rest+"/", "/?#")
		if !slices.ContainsFunc(own, func(host string) bool { return strings.EqualFold(host, rest[:end]) }) {
			return location
		}
		path = "/" + strings.TrimLeft(rest[end:], `/\`)
	}
	if to.Strip && strings.HasPrefix(path, "/") && !strings.HasPrefix(path, to.Prefix) {
		return to.Prefix + path[1:]
	}
	return path
}
