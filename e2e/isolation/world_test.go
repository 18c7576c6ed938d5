//go:build e2e

package isolation

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/miekg/dns"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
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

// nodeInTheWorld has the agent ask the world's DNS server, whenever there is one.
func nodeInTheWorld() *config.Node {
	node := nodetest.Node()
	node.DNSServers, node.NeverReach = []string{publicAddress}, []string{neverAddress + "/32"}
	return node
}

// A world is an internet in a network namespace with no route out.
type world struct {
	namespace   string
	certificate []byte   // of its HTTPS server, for example.com
	asked       sync.Map // the names that its DNS server has heard
}

func newWorld(t *testing.T) *world {
	w := &world{namespace: "world-" + nodetest.NewID()}
	nodetest.Host(t, "ip", "netns", "add", w.namespace)
	t.Cleanup(func() { nodetest.Host(t, "sh", "-c", "ip link delete world; ip netns delete "+w.namespace) })
	nodetest.Host(t, "sh", "-ec", fmt.Sprintf(`ip link add world type veth peer name node netns %[1]s
		ip addr add %[2]s/24 dev world; ip link set world up; ip route add 10.77.0.0/16 via %[3]s
		for a in %[3]s %[4]s %[5]s %[6]s; do ip -n %[1]s addr add $a/24 dev node; done
		ip -n %[1]s link set lo up; ip -n %[1]s link set node up; ip -n %[1]s route add %[7]s via %[2]s`,
		w.namespace, nodeAddress, publicAddress, neverAddress, listedAddress, otherPrivate, node.Subnet))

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

var hello = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") })

func serveHello(t *testing.T, address string) {
	listener := must(net.Listen("tcp", address))
	t.Cleanup(func() { _ = listener.Close() })
	go func() { _ = http.Serve(listener, hello) }()
}
