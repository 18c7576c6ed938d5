//go:build e2e && linux

package nomad

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/node/firewall"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

type recordingGateway struct {
	name     string
	refusals sync.Map
}

func (g *recordingGateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s%s %s from %s", g.name, r.URL, body, r.Header.Values(sandbox.CallerHeader))
}

func (g *recordingGateway) Refused(id, destination string) { g.refusals.Store(id+destination, true) }

func (g *recordingGateway) heard(id, destination string) bool {
	_, ok := g.refusals.Load(id + destination)
	return ok
}

func (r *room) testGateway(t *testing.T) {
	forging := fmt.Sprintf(`curl -sS -d body -H '%s: other' -H 'Connection: %[1]s' -H '%s: forged:1' "$HUB/path?q"`, sandbox.CallerHeader, nodeapi.RefusedHeader)
	for _, g := range []guest{r.none, r.hosts, r.networks, r.full} {
		output, _ := r.try(g.id, forging)
		contains(t, output, "/path?q body from ["+g.id+"]")
	}

	// Another hub's sandbox calls as its first act, before that hub serves.
	other := newHub(t)
	spec := baseSpec(r.class, "sh", "-c", `curl -sS $HUB/first; echo; sleep 600`)
	spec.Image, spec.AddressEnv = r.image, map[string]string{"HUB": "{gateway}"}
	other.run(spec)
	go other.ServeGateway(t.Context(), &recordingGateway{name: "second"})
	var output []byte
	eventually(t, "an answer", func() bool {
		output, _ = other.Output(t.Context(), spec.ID)
		return len(output) > 0
	})
	contains(t, string(output), "second/first  from ["+spec.ID+"]")
}

func (r *room) testSurvey(t *testing.T) {
	survey, err := r.Survey(t.Context(), r.none.id)
	if err != nil || len(survey.Host) < 3 || survey.Kernel != host(t, "uname", "-r") {
		t.Fatalf("got %+v and %v", survey, err)
	}
	tokens := func(g guest, targets ...string) int {
		return strings.Count(g.say("for a in "+strings.Join(targets, " ")+"; do curl -s --connect-timeout 5 telnet://$a </dev/null; done"), survey.Token)
	}
	outside := []string{survey.Outside.String(), fmt.Sprintf("%s:%d", survey.Name, survey.Outside.Port())}
	var onNode []string
	for _, address := range survey.Host {
		if address.Addr().Is4() {
			onNode = append(onNode, address.String())
		}
	}
	if full, none, own := tokens(r.full, outside...), tokens(r.none, outside...), tokens(r.full, onNode...); full != 2 || none != 0 || own != 0 {
		t.Errorf("full reached %d outside and %d on the node, and none %d outside", full, own, none)
	}
	unguarded(t)()
	if got := tokens(r.full, onNode...); got != len(onNode) {
		t.Errorf("unguarded, %d of %q answered", got, onNode)
	}

	spec := baseSpec(r.class, "/sandhub", "--help")
	spec.Image = sandbox.ProbeImage
	h := newHub(t)
	h.start(spec)
	contains(t, h.await(spec.ID, sandbox.Ended).Failure.Output, "Usage:")
}

func (r *room) testBounds(t *testing.T) {
	const attempts = 200
	conns := make([]net.Conn, attempts)
	rig.InNamespace(t, r.hosts.namespace(t), func() {
		for i := range conns {
			conns[i] = must(net.Dial("tcp", net.JoinHostPort(gatewayAddress, fmt.Sprint(firewall.ProxyPort))))
		}
	})
	served := 0
	for _, conn := range conns {
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(patience))
		fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: proxy\r\n\r\n")
		answer := make([]byte, 12)
		if _, _ = io.ReadFull(conn, answer); bytes.HasPrefix(answer, []byte("HTTP")) {
			served++
		}
	}
	if served < 100 || served > 128 {
		t.Errorf("the proxy served %d of one sandbox's %d connections", served, attempts)
	}
	output, _ := r.try(r.networks.id, "curl -sS http://files.example.com/")
	contains(t, output, "hello")
}
