package sandboxtest

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A Gateway answers with what it was asked and by whom, and remembers refusals.
type Gateway struct {
	Name     string
	refusals sync.Map
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s%s %s from %s", g.Name, r.URL, body, r.Header.Values(sandbox.CallerHeader))
}

// Refused implements [sandbox.Gateway].
func (g *Gateway) Refused(id, destination string) { g.refusals.Store(id+destination, true) }

// Heard reports whether it was told of a refusal.
func (g *Gateway) Heard(id, destination string) bool {
	_, ok := g.refusals.Load(id + destination)
	return ok
}

func (h hub) serveGateway(t *testing.T, name string) *Gateway {
	g := &Gateway{Name: name}
	var serving sync.WaitGroup
	serving.Go(func() { h.ServeGateway(t.Context(), g) })
	t.Cleanup(serving.Wait)
	return g
}

// caller is how a Gateway's answer to a sandbox ends.
func (target Target) caller(id string) string {
	if !target.has(Callers) {
		return " from []"
	}
	return " from [" + id + "]"
}

func (n network) testGateway(t *testing.T) {
	forging := n.target.guest("call", "/path?q", sandbox.CallerHeader+":other", "Connection:"+sandbox.CallerHeader, nodeapi.RefusedHeader+":forged:1")
	for mode, id := range n.ids {
		if got, want := n.exec(t, id, nil, forging...), n.gateway.Name+"/path?q body"+n.target.caller(id); got.stdout != want {
			t.Errorf("%s: got %+v, want %q", mode, got, want)
		}
	}
}

// A sandbox calls as its first act, while only another hub serves.
func testGatewayAwaitsItsHub(t *testing.T, target Target) {
	openHub(t, target, newID()).serveGateway(t, "foreign")
	h := openHub(t, target, newID())
	id := h.run(t, target.spec(append([]string{"sh", "-c", `"$@"; echo; exec sleep 3600`, "sh"}, target.guest("call", "/first")...)...))
	h.serveGateway(t, "own")
	if got, want := strings.TrimSpace(h.awaitOutput(t, id, "\n")), "own/first body"+target.caller(id); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
