//go:build e2e

package nomad

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A link stands between a hub and Nomad, to count connections and to cut them.
type link struct {
	*httptest.Server
	down   atomic.Bool
	opened atomic.Int64
}

func newLinkedHub(t *testing.T) (*testHub, *link) {
	nomad, err := url.Parse(os.Getenv("NOMAD_ADDR"))
	if err != nil {
		t.Fatal(err)
	}
	l, proxy := new(link), httputil.NewSingleHostReverseProxy(nomad)
	l.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.down.Load() {
			http.Error(w, "the link is down", http.StatusBadGateway)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	l.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			l.opened.Add(1)
		}
	}
	l.Start()
	t.Cleanup(l.Close)
	r, err := New(newID(), config.Nomad{Address: l.URL, Runtimes: config.Runtimes{AllowSharedKernel: true}}, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	r.nomad.SetSecretID(hubToken)
	return watchRunner(t, r), l
}

func (h *testHub) answers(id string) bool {
	conn, err := h.Dial(h.t.Context(), id, 8100)
	if err != nil {
		return false
	}
	defer conn.Close()
	_, _ = fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
	page, _ := io.ReadAll(conn)
	return strings.HasSuffix(string(page), "hello\n")
}

func TestManySandboxesShareFewConnections(t *testing.T) {
	h, link := newLinkedHub(t)
	ids := make([]string, 2*maxConnections)
	var all sync.WaitGroup
	for i := range ids {
		spec := baseSpec("runc", webApp...)
		spec.Port, spec.Limits.MemoryBytes, ids[i] = 8100, 32*mebibyte, spec.ID
		all.Go(func() {
			if err := h.Start(t.Context(), spec); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	t.Cleanup(func() {
		for _, id := range ids {
			all.Go(func() { h.stop(id) })
		}
		all.Wait()
	})
	for _, id := range ids {
		eventually(t, "the app to answer", func() bool { return h.answers(id) })
	}
	if opened := link.opened.Load(); opened > maxConnections {
		t.Errorf("%d sandboxes took %d connections", len(ids), opened)
	}
}

func TestWatchCatchesUpAfterAGap(t *testing.T) {
	h, link := newLinkedHub(t)
	app := baseSpec("runc", webApp...)
	app.Port = 8100
	living, purged := h.run(app), h.run(baseSpec("runc"))

	link.down.Store(true)
	link.CloseClientConnections()
	host(t, "nomad", "job", "stop", "-purge", "-detach", h.jobID(purged))
	eventually(t, "the app to answer without Nomad", func() bool { return h.answers(living) })
	link.down.Store(false)

	if failure := h.await(purged, sandbox.Ended).Failure; failure.Cause != sandbox.Lost {
		t.Errorf("got %#v, want it lost", failure)
	}
	h.await(living, sandbox.Running)
}
