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

// forgetFormerOwners clears what the kernel remembers of the links' addresses.
func forgetFormerOwners(fresh []Link) error {
	if len(fresh) == 0 {
		return nil
	}
	for _, link := range fresh {
		if port, err := netlink.LinkByIndex(link.Port); err == nil {
			// Usually there is no such entry.
			_ = netlink.NeighDel(&netlink.Neigh{LinkIndex: port.Attrs().MasterIndex, IP: link.Address.AsSlice()})
		}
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
func greet(address netip.Addr) {
	const discardPort = 9
	if conn, err := net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(address, discardPort))); err == nil {
		_, _ = conn.Write([]byte{0})
		_ = conn.Close()
	}
}
