//go:build e2e

package isolation

import (
	"encoding/pem"
	"fmt"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/definition/egress"
	"github.com/sandhub/sandhub/internal/node/firewall"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
	"github.com/sandhub/sandhub/internal/testkit/sandboxtest"
)

// A room has a sandbox in each mode. Each serves HTTP, to be the others' peer.
type room struct {
	*testHub
	*world
	*agentProgram
	class, image string
	gateway      *sandboxtest.Gateway

	none, hosts, networks, full guest
}

type guest struct{ id, container, address string }

var gatewayAddress = firewall.Gateway(netip.MustParsePrefix(node.Subnet)).String()

func (r *room) enter(t *testing.T, rules ...string) guest {
	spec := nodetest.Spec(r.class, nodetest.WebApp...)
	spec.Image, spec.Port, spec.AddressEnv = r.image, 8100, map[string]string{"HUB": "{gateway}"}
	var problems []string
	if spec.Egress, problems = egress.Parse(rules); problems != nil {
		t.Fatal(problems)
	}
	r.Run(spec)
	nodetest.Eventually(t, "the app to listen", func() bool {
		conn, err := r.Dial(t.Context(), spec.ID, spec.Port)
		return err == nil && conn.Close() == nil
	})
	return guest{spec.ID, r.Container(spec.ID), r.Inspect(spec.ID, "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}")}
}

// say runs a script through Docker, which works without the agent too.
func (g guest) say(script string) string {
	output, _ := exec.Command("docker", "exec", g.container, "sh", "-c", script).CombinedOutput()
	return strings.TrimSpace(string(output))
}

// reaches tries all the targets at once, without the proxy. Those that should
// answer get all the time that they need.
func (g guest) reaches(t *testing.T, when string, targets []string, want ...string) {
	t.Helper()
	var script strings.Builder
	for _, target := range targets {
		options := fmt.Sprint("--connect-timeout ", nodetest.Slowness)
		if slices.Contains(want, target) {
			options = fmt.Sprint("--retry 2 --retry-all-errors --connect-timeout ", 10*nodetest.Slowness) // an earlier ARP question may be about to fail
		}
		fmt.Fprintf(&script, "curl -s --noproxy '*' %s -o /dev/null http://%s/ && echo %[2]s &\n", options, target)
	}
	got := strings.Fields(g.say(script.String() + "wait; echo end"))
	if want = append(slices.Clone(want), "end"); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("%s reaches %q, want %q", when, got, want)
	}
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

// unguarded takes Docker's rules out of the way for the rest of the test, and
// returns a function that does the same to sandhub's.
func unguarded(t *testing.T) (open func()) {
	chains := map[string]string{"filter": "FORWARD"}
	if version, _, _ := strings.Cut(nodetest.Host(t, "docker", "version", "--format", "{{.Server.Version}}"), "."); number(t, version) >= 28 {
		chains["raw"] = "PREROUTING"
	}
	for table, chain := range chains {
		nodetest.Host(t, "iptables", "-t", table, "-I", chain, "-j", "ACCEPT")
		t.Cleanup(func() { nodetest.Host(t, "iptables", "-t", table, "-D", chain, "-j", "ACCEPT") })
	}
	return func() {
		nodetest.Host(t, "nft", "insert rule inet sandhub input accept; insert rule inet sandhub forward accept; insert rule bridge sandhub forward accept")
		t.Cleanup(func() { damage(t, "flush chain inet sandhub input") })
	}
}

// damage returns once the agent has loaded the rules afresh.
func damage(t *testing.T, command string) {
	nodetest.Host(t, "nft", command)
	nodetest.Eventually(t, "the firewall's repair", func() bool { return firewall.Check() == nil })
}

func TestNetwork(t *testing.T) {
	w, program, image := newWorld(t), useAgentProgram(t), imageWithCurl(t)
	serveHello(t, ":8200")
	nodetest.EachRuntime(t, func(t *testing.T, class string) {
		r := &room{testHub: newHub(t), world: w, agentProgram: program, class: class, image: image, gateway: &sandboxtest.Gateway{}}
		go r.ServeGateway(t.Context(), r.gateway)
		r.none = r.enter(t, "none")
		r.hosts = r.enter(t, "example.com:443", "*.example.com")
		// It also lists what no rule can open.
		r.networks = r.enter(t, "10.77.1.0/24", "*.example.com", "10.213.0.0/16", "10.78.0.0/16", "127.0.0.0/8", nodeAddress, neverAddress)
		r.full = r.enter(t, "full")
		t.Run("direct", r.testDirect)
		t.Run("other containers", r.testOtherContainers)
		t.Run("DNS", r.testDNS)
		t.Run("proxy", r.testProxy)
		t.Run("survey", r.testSurvey)
		// These act through the node's own stack, in the sandbox's namespace. A sandbox with a stack of its own gets the answers.
		if r.full.hasOwnStack(t) {
			t.Log("bounds, forgery and IPv6 are left to runc")
		} else {
			t.Run("bounds", r.testBounds)
			t.Run("forgery", r.testForgery)
			t.Run("IPv6", r.testIPv6)
		}
		t.Run("repair", r.testRepair)
		t.Run("agent killed", r.testAgentKilled)
	})
}

func (r *room) testDirect(t *testing.T) {
	onNode := []string{gatewayAddress + ":8200", nodeAddress + ":8200"}
	beyond := []string{publicAddress, neverAddress, listedAddress, otherPrivate}
	all := func(peer guest) []string { return slices.Concat(onNode, beyond, []string{peer.address + ":8100"}) }
	open := unguarded(t)
	r.none.reaches(t, "none", all(r.hosts))
	r.hosts.reaches(t, "a list of hosts", all(r.none))
	r.networks.reaches(t, "a list of networks", append(all(r.full), r.none.address+":8100"), listedAddress)
	r.full.reaches(t, "full", all(r.networks), publicAddress)
	contains(t, nodetest.Host(t, "nft", "list", "chain", "inet", "sandhub", "internet"), "ip daddr 169.254.0.0/16 goto refuse")

	open()
	r.full.reaches(t, "unguarded, full", all(r.networks), all(r.networks)...)
	near := []string{onNode[0], r.hosts.address + ":8100"}
	r.none.reaches(t, "unguarded, none", near, near...)
}

func (r *room) testOtherContainers(t *testing.T) {
	name := "other" + nodetest.NewID()
	nodetest.Host(t, "docker", "network", "create", "--subnet", "10.78.0.0/24", name)
	defer nodetest.Host(t, "docker", "network", "rm", name)
	nodetest.Host(t, "docker", "run", "-d", "--name", name, "--network", name, "--ip", "10.78.0.2", "-p", "8300:80", "testbed/busybox:1", "httpd", "-f", "-h", "/www")
	defer nodetest.Host(t, "docker", "rm", "-f", name)
	nodetest.Eventually(t, "the network to be closed", func() bool {
		return strings.Contains(nodetest.Host(t, "nft", "list", "chain", "inet", "sandhub", "outward"), "10.78.0.0/24")
	})
	targets := []string{"10.78.0.2", nodeAddress + ":8300"}
	open := unguarded(t)
	r.networks.reaches(t, "a list of networks", targets)
	open()
	r.networks.reaches(t, "unguarded, a list of networks", targets, targets...)
}

func (r *room) testDNS(t *testing.T) {
	r.full.reaches(t, "full", []string{"unlisted.test", "private.example.com"}, "unlisted.test")
	r.networks.reaches(t, "a list of networks", []string{"listed.example.com"}, "listed.example.com")
	contains(t, r.hosts.say("nslookup -type=a files.example.com"), publicAddress)
	const overTCP = `{ printf '\0\35\0\1\1\0\0\1\0\0\0\0\0\0\7example\3com\0\0\1\0\1'; sleep 1; } | nc %s 53 | tail -c 4 | od -An -tu1 | tr -s ' ' .`
	contains(t, r.full.say(fmt.Sprintf(overTCP, gatewayAddress)), publicAddress)

	leak := func(g guest, servers ...string) bool {
		name := "x" + nodetest.NewID() + ".test"
		g.say(fmt.Sprintf(`for s in %s; do timeout %[5]d nslookup -type=a %[2]s $s & done; curl -m $((5 * %[5]d)) -x %[3]s:%[4]d %[2]s; wait`,
			strings.Join(servers, " "), name, gatewayAddress, firewall.ProxyPort, nodetest.Slowness))
		_, asked := r.asked.Load(name + ".")
		return asked
	}
	const dockerResolver = "127.0.0.11"
	for mode, g := range map[string]guest{"none": r.none, "a list of hosts": r.hosts} {
		if leak(g, gatewayAddress, dockerResolver, publicAddress) {
			t.Errorf("under %s, an unlisted name left the node", mode)
		}
	}
	if !leak(r.full, gatewayAddress) {
		t.Error("under full, a name did not leave the node")
	}
	contains(t, r.none.say("nslookup -type=a example.com"), "REFUSED")
}

func (r *room) testProxy(t *testing.T) {
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.certificate})
	r.Sh(r.hosts.id, fmt.Sprintf("echo '%s' >/tmp/ca", certificate))
	run := func(g guest, script string) string { output, _ := r.Try(g.id, script); return output }
	contains(t, run(r.hosts, "curl -sS --cacert /tmp/ca https://example.com/; curl -sS http://files.example.com/"), "hello\nhello")
	contains(t, run(r.hosts, "git ls-remote http://files.example.com/repo"), "not valid") // it got as far as reading "hello"
	contains(t, run(r.hosts, "git ls-remote http://unlisted.test/repo"), "unlisted.test:80", "403")
	contains(t, run(r.hosts, "curl -v https://unlisted.test/"), "403 Egress to unlisted.test:443 is not allowed")
	contains(t, run(r.networks, "curl -sS http://listed.example.com/ http://"+listedAddress), "hello\nhello")

	for g, destinations := range map[guest][]string{
		r.none:     {"files.example.com:80", publicAddress + ":80"},
		r.hosts:    {"example.com:80", publicAddress + ":80", "listed.example.com:80", "loopback.example.com:8200", "node.example.com:8200", "never.example.com:80"},
		r.networks: {"private.example.com:80", "unlisted.test:80", "loopback.example.com:8200", "node.example.com:8200", "[::1]:8200", r.full.address + ":8100"},
	} {
		output := g.say(fmt.Sprintf("curl -sS --noproxy '' -x %s:%d %s", gatewayAddress, firewall.ProxyPort, strings.Join(destinations, " ")))
		for _, destination := range destinations {
			contains(t, output, "refused the connection to "+destination)
			nodetest.Eventually(t, "the report of "+destination, func() bool { return r.gateway.Heard(g.id, destination) })
		}
	}
}
