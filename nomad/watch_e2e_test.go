//go:build e2e

package nomad

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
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
	hubID := nodetest.NewID()
	return drive(t, hubID, newRunner(t, hubID, l.URL)), l
}

func TestManySandboxesShareFewConnections(t *testing.T) {
	h, link := newLinkedHub(t)
	ids := make([]string, 2*maxConnections)
	var all sync.WaitGroup
	for i := range ids {
		spec := nodetest.Spec("runc", nodetest.WebApp...)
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
			all.Go(func() { h.Remove(id) })
		}
		all.Wait()
	})
	for _, id := range ids {
		nodetest.Eventually(t, "the app to answer", func() bool { return h.Answers(id) })
	}
	if opened := link.opened.Load(); opened > maxConnections {
		t.Errorf("%d sandboxes took %d connections", len(ids), opened)
	}
}

func TestWatchCatchesUpAfterAGap(t *testing.T) {
	h, link := newLinkedHub(t)
	app := nodetest.Spec("runc", nodetest.WebApp...)
	app.Port = 8100
	living, purged := h.Run(app), h.Run(nodetest.Spec("runc"))

	link.down.Store(true)
	link.CloseClientConnections()
	nodetest.Host(t, "nomad", "job", "stop", "-purge", "-detach", h.jobID(purged))
	nodetest.Eventually(t, "the app to answer without Nomad", func() bool { return h.Answers(living) })
	link.down.Store(false)

	if failure := h.Await(purged, sandbox.Ended).Failure; failure.Cause != sandbox.Lost {
		t.Errorf("got %#v, want it lost", failure)
	}
	h.Await(living, sandbox.Running)
}
