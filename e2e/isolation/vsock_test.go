//go:build e2e

package isolation

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"testing"

	"github.com/sandhub/sandhub/internal/node/probe"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// probeSpec needs useAgentProgram.
func probeSpec(class string) sandbox.Spec {
	spec := nodetest.Spec(class, "/sandhub", "probe")
	spec.Image, spec.Port, spec.Env = sandbox.ProbeImage, 8100, map[string]string{"SANDHUB_SECRET": "secret-" + nodetest.NewID()}
	return spec
}

// askProbe has the doctor's app make an attempt, once it listens.
func askProbe(t *testing.T, attempt string, dial func() (net.Conn, error)) (answer probe.Answer) {
	var conn net.Conn
	nodetest.Eventually(t, "the probe to listen", func() bool {
		var err error
		conn, err = dial()
		return err == nil
	})
	defer conn.Close()
	fmt.Fprintf(conn, "POST /%s HTTP/1.0\r\nContent-Length: 2\r\n\r\n{}", attempt)
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err == nil {
		err = json.NewDecoder(resp.Body).Decode(&answer)
	}
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func (h *testHub) ask(id, attempt string) probe.Answer {
	return askProbe(h.T, attempt, func() (net.Conn, error) { return h.Dial(h.T.Context(), id, 8100) })
}

const filtered = "operation not permitted"

// Under runc on a node that also runs Kata, vsock leads to the agents in the VMs.
func TestVsockIsRefusedThoughDockersFilterLetsItThrough(t *testing.T) {
	useAgentProgram(t)
	h := newHub(t)
	id := h.Run(probeSpec("runc"))
	if got := h.ask(id, probe.Vsock); got.Error != filtered {
		t.Errorf("got %+v", got)
	}

	control := nodetest.Host(t, "docker", "run", "-d", "--network=none", "-e", "SANDHUB_SECRET=x", "-e", "PORT=8100", h.Inspect(id, "{{.Image}}"), "/sandhub", "probe")
	defer nodetest.Host(t, "docker", "rm", "-f", control)
	got := askProbe(t, probe.Vsock, func() (conn net.Conn, err error) {
		rig.InNamespace(t, guest{container: control}.namespace(t), func() { conn, err = net.Dial("tcp", "127.0.0.1:8100") })
		return conn, err
	})
	if got.Error == filtered { // it succeeds, or on a kernel with no vsock gets as far as hearing so
		t.Errorf("under Docker's own filter: %+v", got)
	}
}
