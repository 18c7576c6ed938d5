package firewall

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// forgetFormerOwners clears the tracked connections of the links' addresses.
func forgetFormerOwners(fresh []Link) error {
	if len(fresh) == 0 {
		return nil
	}
	_, err := netlink.ConntrackDeleteFilters(netlink.ConntrackTable, unix.AF_INET, flowsOf(fresh))
	if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) { // by flows of others, which come and go
		return fmt.Errorf("clearing the connections of a sandbox's address, which needs the kernel's nf_conntrack_netlink: %w", err)
	}
	return nil
}

type flowsOf []Link

func (f flowsOf) MatchConntrackFlow(flow *netlink.ConntrackFlow) bool {
	return slices.ContainsFunc(f, func(link Link) bool {
		address := net.IP(link.Address.AsSlice())
		return address.Equal(flow.Forward.SrcIP) || address.Equal(flow.Forward.DstIP)
	})
}

// greet makes the node ask for the address by ARP. That answers the sandbox's own
// question, if it was dropped, a second sooner than asking again would.
func greet(link Link) {
	if port, err := netlink.LinkByIndex(link.Port); err == nil {
		// A former owner's MAC, or a question whose answer was dropped. Usually there is neither.
		_ = netlink.NeighDel(&netlink.Neigh{LinkIndex: port.Attrs().MasterIndex, IP: link.Address.AsSlice()})
	}
	const discardPort = 9
	if conn, err := net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(link.Address, discardPort))); err == nil {
		_, _ = conn.Write([]byte{0})
		_ = conn.Close()
	}
}
