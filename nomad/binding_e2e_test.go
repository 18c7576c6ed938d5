//go:build e2e && linux

package nomad

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/node/orders"
)

func (g guest) namespace(t *testing.T) string {
	return host(t, "docker", "inspect", "--format", "{{.NetworkSettings.SandboxKey}}", g.container)
}

// hasOwnStack reports Kata, which adds a tap, and gVisor's netstack, which takes the address away.
func (g guest) hasOwnStack(t *testing.T) bool {
	interfaces := host(t, "nsenter", "--net="+g.namespace(t), "ip", "-br", "address")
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
		name := "x" + newID() + ".test"
		r.networks.asRoot(t, fmt.Sprintf("for i in $(seq %d); do timeout 1 busybox nslookup -type=a %s %s && break || [ $? = 1 ] && break; done", tries, name, publicAddress))
		_, asked := r.asked.Load(name + ".")
		return asked
	}
	router := r.networks.asRoot(t, "ip route show default | cut -d' ' -f3")
	bridgeMAC := host(t, "sh", "-c", "ip -br link show sandhub1 | awk '{print $3}'")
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
	host(t, "nft", "insert rule bridge sandhub prerouting accept")
	defer damage(t, "flush chain bridge sandhub prerouting")
	if !leaks(3) {
		t.Error("unguarded, a forged address did not get out")
	}
}

func (r *room) testIPv6(t *testing.T) {
	host(t, "ip", "addr", "add", "fd00:5::1/64", "dev", "sandhub1", "nodad")
	defer host(t, "ip", "addr", "del", "fd00:5::1/64", "dev", "sandhub1")
	if output := r.full.asRoot(t, "sysctl -qw net.ipv6.conf.eth0.disable_ipv6=0; ip addr add fd00:5::2/64 dev eth0 nodad"); output != "" {
		t.Fatal(output)
	}
	const fetch = "curl -s --noproxy '*' --connect-timeout %d 'http://[fd00:5::1]:8200/'"
	if output := r.full.asRoot(t, fmt.Sprintf(fetch, 1)); output != "" {
		t.Errorf("IPv6 reached the node: %s", output)
	}
	unguarded(t)()
	host(t, "nft", "insert rule bridge sandhub prerouting accept")
	contains(t, r.full.asRoot(t, "ip -6 neigh flush dev eth0; "+fmt.Sprintf(fetch, 20)), "hello")
}

func (r *room) testRepair(t *testing.T) {
	for _, command := range []string{"delete table bridge sandhub; delete table inet sandhub", "flush table inet sandhub"} {
		damage(t, command)
	}
	host(t, "nft", "flush map inet sandhub sandboxes")
	eventually(t, "the map's repair", func() bool {
		return strings.Contains(host(t, "nft", "list map inet sandhub sandboxes"), r.full.address)
	})

	// Docker's rules may be in nftables too, and it would not put them back.
	saved := host(t, "iptables-save")
	damage(t, "flush ruleset")
	defer host(t, "sh", "-c", `echo "$0" | iptables-restore`, saved)
	r.full.reaches(t, "after a flush, full", []string{publicAddress, otherPrivate, nodeAddress + ":8200"}, publicAddress)
}

func (r *room) testAgentKilled(t *testing.T) {
	targets := []string{publicAddress, listedAddress, gatewayAddress + ":8200"}
	r.killAgent()
	r.none.reaches(t, "with no agent, none", targets)
	r.full.reaches(t, "with no agent, full", targets, publicAddress)

	mac := r.full.asRoot(t, "ip -br link show eth0 | awk '{print $3}'")
	host(t, "docker", "kill", r.full.container)
	o := orders.Orders{MilliCPU: 700, MemoryBytes: 160 * mebibyte, Command: orders.IdleCommand, Egress: must(orders.Find(
		strings.Fields(r.inspect(r.networks.id, `{{join .Config.Env " "}}`)))).Egress}
	heir := guest{container: host(t, "docker", "run", "-d", "--runtime", "sandhub-"+r.class, "--env", orders.Variable+"="+o.Encode(),
		"--network", nodeapi.RoutedNetwork, "--ip", r.full.address, "--mac-address", mac,
		"--label", nodeapi.SandboxLabel+"=sandhub-other-heir", "--label", "com.hashicorp.nomad.alloc_id="+newID(), r.image, "true")}
	heir.reaches(t, "with no agent, the heir of full's address", targets)

	// A connection that is open must not notice the restart.
	r.networks.say(fmt.Sprintf(`mkfifo /tmp/go; { cat /tmp/go; sleep 20; } | nc %s 80 >/tmp/answer 2>&1 &
		until netstat -tn | grep -q '%[1]s:80 .*ESTAB' || [ $((i+=1)) = 20 ]; do sleep 0.05; done`, listedAddress))
	r.startAgent()
	contains(t, r.networks.say(`printf 'GET / HTTP/1.0\r\n\r\n' >/tmp/go; timeout 20 sh -c 'until grep hello /tmp/answer; do sleep 0.05; done'`), "hello")
	heir.reaches(t, "the heir", targets, listedAddress)
	output, _ := r.try(r.none.id, "curl -sS $HUB/again")
	contains(t, output, "/again  from ["+r.none.id+"]")

	host(t, "docker", "rm", "-f", heir.container)
	eventually(t, "the heir's rules to go", func() bool {
		return !strings.Contains(host(t, "nft", "list ruleset"), r.full.address)
	})
}
