//go:build e2e

package isolation

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/node/containerspec"
	"github.com/sandhub/sandhub/internal/node/firewall"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/node/orders"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func (g guest) namespace(t *testing.T) string {
	return nodetest.Host(t, "docker", "inspect", "--format", "{{.NetworkSettings.SandboxKey}}", g.container)
}

// hasOwnStack reports Kata, which adds a tap, and gVisor's netstack, which takes the address away.
func (g guest) hasOwnStack(t *testing.T) bool {
	interfaces := nodetest.Host(t, "nsenter", "--net="+g.namespace(t), "ip", "-br", "address")
	return strings.Contains(interfaces, "_kata") || !strings.Contains(interfaces, g.address+"/")
}

// asRoot does to a sandbox's interface what one who had taken over its kernel could.
func (g guest) asRoot(t *testing.T, script string) string {
	output, _ := exec.Command("nsenter", "--net="+g.namespace(t), "sh", "-ec", script).CombinedOutput()
	return strings.TrimSpace(string(output))
}

func (r *room) testForgery(t *testing.T) {
	// A question needs no answer to leave the node, and only full may ask the world's server.
	leaks := func(tries int) bool {
		name := "x" + nodetest.NewID() + ".test"
		r.networks.asRoot(t, fmt.Sprintf("for i in $(seq %d); do timeout 1 busybox nslookup -type=a %s %s && break || [ $? = 1 ] && break; done", tries, name, publicAddress))
		_, asked := r.asked.Load(name + ".")
		return asked
	}
	router := r.networks.asRoot(t, "ip route show default | cut -d' ' -f3")
	bridgeMAC := nodetest.Host(t, "sh", "-c", "ip -br link show sandhub1 | awk '{print $3}'")
	ownMAC, victimMAC := r.networks.asRoot(t, "ip -br link show eth0 | awk '{print $3}'"), r.full.asRoot(t, "ip -br link show eth0 | awk '{print $3}'")
	pin := fmt.Sprintf("ip neigh replace %s lladdr %s dev eth0", router, bridgeMAC)
	if output := r.networks.asRoot(t, fmt.Sprintf("ip addr add %[1]s/32 dev eth0; ip route add %s via %s src %[1]s; %[4]s", r.full.address, publicAddress, router, pin)); output != "" {
		t.Fatal(output)
	}
	defer r.networks.asRoot(t, fmt.Sprintf("ip addr del %s/32 dev eth0; ip link set eth0 address %s; ip neigh flush dev eth0 nud all", r.full.address, ownMAC))
	if leaks(1) {
		t.Error("a forged address got out")
	}
	r.networks.asRoot(t, "ip link set eth0 address "+victimMAC+"; "+pin)
	if leaks(1) {
		t.Error("a forged address and MAC got out")
	}
	r.full.reaches(t, "the victim", []string{publicAddress}, publicAddress)

	r.networks.asRoot(t, "ip link set eth0 address "+ownMAC+"; "+pin)
	nodetest.Host(t, "nft", "insert rule bridge sandhub prerouting accept")
	defer damage(t, "flush chain bridge sandhub prerouting")
	if !leaks(3) {
		t.Error("unguarded, a forged address did not get out")
	}
}

func (r *room) testIPv6(t *testing.T) {
	nodetest.Host(t, "ip", "addr", "add", "fd00:5::1/64", "dev", "sandhub1", "nodad")
	defer nodetest.Host(t, "ip", "addr", "del", "fd00:5::1/64", "dev", "sandhub1")
	if output := r.full.asRoot(t, "sysctl -qw net.ipv6.conf.eth0.disable_ipv6=0; ip addr add fd00:5::2/64 dev eth0 nodad"); output != "" {
		t.Fatal(output)
	}
	const fetch = "curl -s --noproxy '*' --connect-timeout %d 'http://[fd00:5::1]:8200/'"
	if output := r.full.asRoot(t, fmt.Sprintf(fetch, 1)); output != "" {
		t.Errorf("IPv6 reached the node: %s", output)
	}
	unguarded(t)()
	nodetest.Host(t, "nft", "insert rule bridge sandhub prerouting accept")
	contains(t, r.full.asRoot(t, "ip -6 neigh flush dev eth0; "+fmt.Sprintf(fetch, 20)), "hello")
}

func (r *room) testRepair(t *testing.T) {
	for _, command := range []string{"delete table bridge sandhub; delete table inet sandhub", "flush table inet sandhub"} {
		damage(t, command)
	}
	nodetest.Host(t, "nft", "flush map inet sandhub sandboxes")
	nodetest.Eventually(t, "the map's repair", func() bool {
		return strings.Contains(nodetest.Host(t, "nft", "list map inet sandhub sandboxes"), r.full.address)
	})

	// Docker's rules may be in nftables too, and it would not put them back.
	saved := nodetest.Host(t, "iptables-save")
	damage(t, "flush ruleset")
	defer nodetest.Host(t, "sh", "-c", `echo "$0" | iptables-restore`, saved)
	r.full.reaches(t, "after a flush, full", []string{publicAddress, otherPrivate, nodeAddress + ":8200"}, publicAddress)
}

// twinOf starts another hub's container with the orders of g, wherever the runner keeps those.
func (r *room) twinOf(t *testing.T, g guest, options ...string) guest {
	job := "sandhub-other-" + nodetest.NewID()
	options = append(options, "--name", job, "--label", nodeapi.SandboxLabel+"="+job, "--network", nodeapi.RoutedNetwork, "--runtime", r.Inspect(g.id, "{{.HostConfig.Runtime}}"))
	if onNomad {
		options = append(options, "--label", "com.hashicorp.nomad.alloc_id="+nodetest.NewID())
	} else {
		options = append(options, "--label", containerspec.RecordLabel+"="+r.Inspect(g.id, `{{index .Config.Labels "`+containerspec.RecordLabel+`"}}`))
	}
	if wrapped {
		policy := must(orders.Find(strings.Fields(r.Inspect(g.id, `{{join .Config.Env " "}}`)))).Egress
		o := orders.Orders{MilliCPU: 700, MemoryBytes: 160 * mebibyte, Command: orders.IdleCommand, Egress: policy}
		options = append(options, "--env", orders.Variable+"="+o.Encode())
	}
	return guest{container: nodetest.Host(t, slices.Concat([]string{"docker", "run", "-d"}, options, []string{r.image, "sleep", "3600"})...)}
}

func (r *room) testAgentKilled(t *testing.T) {
	targets := []string{publicAddress, listedAddress, gatewayAddress + ":8200"}
	r.killAgent()
	r.none.reaches(t, "with no agent, none", targets)
	r.full.reaches(t, "with no agent, full", targets, publicAddress)

	mac := r.full.asRoot(t, "ip -br link show eth0 | awk '{print $3}'")
	nodetest.Host(t, "docker", "kill", r.full.container)
	heir := r.twinOf(t, r.networks, "--ip", r.full.address, "--mac-address", mac)
	heir.reaches(t, "with no agent, the heir of full's address", targets)

	// A connection that is open must not notice the restart.
	r.networks.say(fmt.Sprintf(`mkfifo /tmp/go; { cat /tmp/go; sleep 20; } | nc %s 80 >/tmp/answer 2>&1 &
		until netstat -tn | grep -q '%[1]s:80 .*ESTAB' || [ $((i+=1)) = 20 ]; do sleep 0.05; done`, listedAddress))
	r.startAgent()
	contains(t, r.networks.say(`printf 'GET / HTTP/1.0\r\n\r\n' >/tmp/go; timeout 20 sh -c 'until grep hello /tmp/answer; do sleep 0.05; done'`), "hello")
	heir.reaches(t, "the heir", targets, listedAddress)
	output, _ := r.Try(r.none.id, "curl -sS $HUB/again")
	contains(t, output, "/again  from ["+r.none.id+"]")

	nodetest.Host(t, "docker", "rm", "-f", heir.container)
	nodetest.Eventually(t, "the heir's rules to go", func() bool {
		return !strings.Contains(nodetest.Host(t, "nft", "list ruleset"), r.full.address)
	})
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
		_ = conn.SetDeadline(time.Now().Add(nodetest.Patience))
		fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: proxy\r\n\r\n")
		answer := make([]byte, 12)
		if _, _ = io.ReadFull(conn, answer); bytes.HasPrefix(answer, []byte("HTTP")) {
			served++
		}
	}
	if served < 100 || served > 128 {
		t.Errorf("the proxy served %d of one sandbox's %d connections", served, attempts)
	}
	output, _ := r.Try(r.networks.id, "curl -sS http://files.example.com/")
	contains(t, output, "hello")
}
