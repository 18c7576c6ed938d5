//go:build e2e && linux

package nomad

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/miekg/dns"

	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// Addresses in the world. Those for documentation count as public.
const (
	nodeAddress   = "198.51.100.1"
	publicAddress = "198.51.100.2"
	neverAddress  = "198.51.100.3" // in never_reach
	listedAddress = "10.77.1.2"
	otherPrivate  = "10.77.2.2"
)

var worldNames = map[string]string{
	"example.com.": publicAddress, "files.example.com.": publicAddress, "unlisted.test.": publicAddress,
	"listed.example.com.": listedAddress, "private.example.com.": otherPrivate, "loopback.example.com.": "127.0.0.1",
	"node.example.com.": nodeAddress, "never.example.com.": neverAddress,
}

// A world is an internet in a network namespace with no route out, and a node
// agent that uses its DNS server. The agent is a process, so that it can be killed.
type world struct {
	t           *testing.T
	namespace   string
	certificate []byte   // of its HTTPS server, for example.com
	asked       sync.Map // the names that its DNS server has heard
	agent       *exec.Cmd
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, namespace: "world-" + newID()}
	host(t, "ip", "netns", "add", w.namespace)
	t.Cleanup(func() { host(t, "sh", "-c", "ip link delete world; ip netns delete "+w.namespace) })
	host(t, "sh", "-ec", fmt.Sprintf(`ip link add world type veth peer name node netns %[1]s
		ip addr add %[2]s/24 dev world; ip link set world up; ip route add 10.77.0.0/16 via %[3]s
		for a in %[3]s %[4]s %[5]s %[6]s; do ip -n %[1]s addr add $a/24 dev node; done
		ip -n %[1]s link set lo up; ip -n %[1]s link set node up; ip -n %[1]s route add %[7]s via %[2]s`,
		w.namespace, nodeAddress, publicAddress, neverAddress, listedAddress, otherPrivate, nodeConfig.Subnet))

	rig.InNamespace(t, "/run/netns/"+w.namespace, func() {
		serveHello(t, ":80")
		secure := httptest.NewUnstartedServer(hello)
		_ = secure.Listener.Close()
		secure.Listener, secure.TLS = must(net.Listen("tcp", ":443")), &tls.Config{}
		secure.StartTLS()
		t.Cleanup(secure.Close)
		w.certificate = secure.Certificate().Raw
		packets := must(net.ListenPacket("udp", publicAddress+":53"))
		t.Cleanup(func() { _ = packets.Close() })
		go func() { _ = (&dns.Server{PacketConn: packets, Handler: w}).ActivateAndServe() }()
	})

	stopAgent()
	t.Cleanup(func() {
		w.killAgent()
		if err := startAgent(); err != nil {
			t.Error(err)
		}
	})
	w.startAgent()
	return w
}

func (w *world) ServeDNS(out dns.ResponseWriter, query *dns.Msg) {
	name := query.Question[0].Name
	w.asked.Store(name, true)
	answer := new(dns.Msg).SetRcode(query, dns.RcodeNameError)
	if address, ok := worldNames[name]; ok {
		answer.Rcode, answer.Answer = dns.RcodeSuccess, []dns.RR{must(dns.NewRR(name + " A " + address))}
	}
	_ = out.WriteMsg(answer)
}

func (w *world) startAgent() {
	file := filepath.Join(w.t.TempDir(), "node.hcl")
	config := fmt.Sprintf("node {\nsocket = %q\nsubnet = %q\ndns_servers = [%q]\nnever_reach = [%q]\n}\n",
		nodeConfig.Socket, nodeConfig.Subnet, publicAddress, neverAddress+"/32")
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		w.t.Fatal(err)
	}
	w.agent = exec.Command("sandhub", "node", "--config", file)
	w.agent.Stderr = os.Stderr
	if err := w.agent.Start(); err != nil {
		w.t.Fatal(err)
	}
	r := newRunner(w.t, "setup")
	eventually(w.t, "the node agent", func() bool {
		_, err := r.place(w.t.Context(), baseSpec(runtimes[0]), func() {})
		return err == nil
	})
}

func (w *world) killAgent() {
	_ = w.agent.Process.Kill()
	_ = w.agent.Wait()
}

var hello = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") })

func serveHello(t *testing.T, address string) {
	listener := must(net.Listen("tcp", address))
	t.Cleanup(func() { _ = listener.Close() })
	go func() { _ = http.Serve(listener, hello) }()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// imageWithCurl adds this machine's curl and git to the testbed's image.
func imageWithCurl(t *testing.T) string {
	name := "tools" + newID()
	host(t, "sh", "-ec", strings.NewReplacer("ROOT", t.TempDir(), "NAME", name).Replace(`
		cp -a "$TESTBED_DIR/image/." ROOT; chmod 755 ROOT
		programs="/usr/bin/curl /usr/bin/git /usr/lib/git-core/git-remote-http"
		cp -L --parents $programs $(ldd $programs | grep -o '/[^ ]* (' | tr -d '(' | sort -u) ROOT
		tar -C ROOT -c . | docker import --change 'ENV PATH=/bin:/usr/bin' - NAME`))
	t.Cleanup(func() { host(t, "docker", "rmi", name) })
	return name
}
