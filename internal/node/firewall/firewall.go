// Package firewall closes the sandbox networks with two nftables tables of its
// own, which Docker leaves alone and which outlive the node agent. The bridge
// table ties each address to one interface, so the inet table can trust it.
package firewall

import (
	"errors"
	"net/netip"

	"github.com/sandhub/sandhub/internal/definition/egress"
)

// The interfaces to which the sandboxes of a node are attached.
const (
	Bridge       = "sandhub0" // with no route out
	RoutedBridge = "sandhub1"
)

// The agent's ports on the gateway address. Only root can take them while it is
// away, and no usual service of a host wants them.
const (
	GatewayPort = 961
	ProxyPort   = 962
	DNSPort     = 963 // where port 53 leads
)

// ErrPortGone says that a sandbox's interface went while it was being set up.
var ErrPortGone = errors.New("its interface has gone")

// Gateway returns the node's own address in the sandboxes' subnet.
func Gateway(subnet netip.Prefix) netip.Addr { return subnet.Addr().Next() }

// A Link is a sandbox's attachment to a bridge. No two sandboxes ever have the same.
type Link struct {
	Port    int // the index of the interface on the node's side
	MAC     [6]byte
	Address netip.Addr
}

// A State is all that the rules depend on.
type State struct {
	Closed []netip.Prefix         // what no policy opens
	Bound  map[Link]egress.Policy // at most one for each address; a link's policy never changes
}
