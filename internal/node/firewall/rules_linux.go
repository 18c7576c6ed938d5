package firewall

import (
	"net/netip"

	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"github.com/sandhub/sandhub/internal/definition/egress"
)

const tableName = "sandhub"

var (
	frames  = &nftables.Table{Family: nftables.TableFamilyBridge, Name: tableName}
	packets = &nftables.Table{Family: nftables.TableFamilyINet, Name: tableName}
)

// The sets.
const (
	links     = "links" // port . MAC . address
	ports     = "ports"
	macs      = "macs"
	bridges   = "bridges"
	sandboxes = "sandboxes" // address: its chain
)

// What one sandbox may take of the node's connection table and of the agent.
const (
	maxConnections                        = 2048
	connectionsPerSecond, connectionBurst = 100, 2000
	queriesPerSecond, queryBurst          = 50, 400
)

type chain struct {
	*nftables.Chain
	rules []clause
}

func plain(name string, rules ...clause) chain {
	return chain{&nftables.Chain{Table: packets, Name: name}, rules}
}

func hooked(table *nftables.Table, name string, kind nftables.ChainType, hook *nftables.ChainHook, priority nftables.ChainPriority, rules ...clause) chain {
	return chain{&nftables.Chain{Table: table, Name: name, Type: kind, Hooknum: hook, Priority: &priority}, rules}
}

// frameChains see the frames of every bridge on the node, and not every kernel
// can tell them which. So a port that is not bound yet is known by the addresses
// that it uses, and is dropped in silence: its sandbox will send again.
func frameChains(subnet netip.Prefix) []chain {
	filter := func(name string, hook *nftables.ChainHook, rules ...clause) chain {
		return hooked(frames, name, nftables.ChainTypeFilter, hook, -200, rules...) // before connections are tracked
	}
	return []chain{
		filter("prerouting", nftables.ChainHookPrerouting,
			rule(ipFrame, in(links, inPort, fromMAC, fromIP), accept),
			rule(arpFrame, in(links, inPort, fromMAC, arpIP), in(links, inPort, arpMAC, arpIP), accept),
			rule(in(ports, inPort), drop),
			rule(in(macs, fromMAC), drop),
			rule(ipFrame, fromIP.within(subnet), drop),
			rule(arpFrame, arpIP.within(subnet), drop)),
		filter("forward", nftables.ChainHookForward,
			rule(in(ports, inPort), drop),
			rule(in(ports, outPort), drop)),
		filter("output", nftables.ChainHookOutput,
			rule(ipFrame, in(links, outPort, toMAC, toIP), accept),
			rule(ipFrame, toIP.within(subnet), drop)),
	}
}

// packetChains come in an order in which each refers only to earlier ones.
func packetChains(subnet netip.Prefix, closed []netip.Prefix) []chain {
	const (
		beforeDocker = -10 // whose rules drop in silence
		loopback     = 1
	)
	refuse := goTo("refuse")
	fromSandbox, fromElsewhere := in(bridges, inName), inName.notIn(bridges)
	gateway := Gateway(subnet).AsSlice()
	toGateway := rule(ipv4, toIP.is(gateway...))
	toOwnChain := rule(ipv4, fromIP.dispatch(sandboxes))
	toResolver := rule(toPort.is(bigEndian(53)...), clause{
		&expr.Immediate{Register: 1, Data: gateway},
		&expr.Immediate{Register: 2, Data: bigEndian(DNSPort)},
		&expr.NAT{Type: expr.NATTypeDestNAT, Family: unix.NFPROTO_IPV4, RegAddrMin: 1, RegProtoMin: 2},
	})
	refuseAll := func(networks []netip.Prefix) (rules []clause) {
		for _, network := range networks {
			rules = append(rules, rule(ipv4, toIP.within(network), refuse))
		}
		return rules
	}
	return []chain{
		plain("refuse", // a reset, unlike ICMP, is not rationed by the kernel
			rule(tcp, clause{&expr.Reject{Type: unix.NFT_REJECT_TCP_RST}}),
			clause{&expr.Reject{Type: unix.NFT_REJECT_ICMPX_UNREACH, Code: unix.NFT_REJECT_ICMPX_ADMIN_PROHIBITED}}),
		plain("internet", append(refuseAll(egress.Private), accept)...),
		plain("outward", append(refuseAll(closed), toOwnChain, refuse)...),
		hooked(packets, "input", nftables.ChainTypeFilter, nftables.ChainHookInput, beforeDocker,
			rule(fromElsewhere, inPort.isNot(binaryutil.NativeEndian.PutUint32(loopback)...), toGateway, drop),
			rule(fromElsewhere, accept),
			rule(notIPv4, drop),
			rule(ipv4, fromIP.within(subnet), reply, accept),
			rule(toGateway, tcp, toPort.compare(expr.CmpOpGte, bigEndian(GatewayPort)), toPort.compare(expr.CmpOpLte, bigEndian(DNSPort)), toOwnChain),
			rule(toGateway, udp, toPort.is(bigEndian(DNSPort)...), toOwnChain),
			refuse),
		hooked(packets, "forward", nftables.ChainTypeFilter, nftables.ChainHookForward, beforeDocker,
			rule(fromElsewhere, in(bridges, outName), reply, accept),
			rule(in(bridges, outName), refuse),
			rule(fromElsewhere, accept),
			rule(notIPv4, drop),
			rule(redirected, refuse), // a port that Docker publishes
			goTo("outward")),
		hooked(packets, "prerouting", nftables.ChainTypeNAT, nftables.ChainHookPrerouting, *nftables.ChainPriorityNATDest+beforeDocker,
			rule(fromSandbox, toGateway, udp, toResolver),
			rule(fromSandbox, toGateway, tcp, toResolver)),
		hooked(packets, "postrouting", nftables.ChainTypeNAT, nftables.ChainHookPostrouting, *nftables.ChainPriorityNATSource+beforeDocker,
			rule(ipv4, fromIP.within(subnet), outName.notIn(bridges), outPort.isNot(binaryutil.NativeEndian.PutUint32(loopback)...), clause{&expr.Masq{}})),
	}
}

func chainName(link Link) string { return "sandbox-" + link.Address.String() }

// sandboxChain judges every packet, not only a connection's first, so a
// connection that a former owner of the address opened gains nothing.
func sandboxChain(subnet netip.Prefix, link Link, policy egress.Policy) chain {
	toGateway := rule(ipv4, toIP.is(Gateway(subnet).AsSlice()...))
	rules := []clause{
		rule(toGateway, udp, fasterThan(queriesPerSecond, queryBurst), drop),
		rule(opening, fasterThan(connectionsPerSecond, connectionBurst), drop),
		rule(opening, clause{&expr.Connlimit{Count: maxConnections, Flags: expr.NFT_CONNLIMIT_F_INV}}, goTo("refuse")),
		rule(toGateway, accept),
	}
	for _, network := range policy.Networks {
		rules = append(rules, rule(ipv4, toIP.within(network), accept))
	}
	if policy.Internet {
		return plain(chainName(link), append(rules, goTo("internet"))...)
	}
	return plain(chainName(link), append(rules, goTo("refuse"))...)
}
