package egress

import (
	"cmp"
	"encoding/binary"
	"net/netip"
)

// Intersect allows nothing that either policy refuses. Names are not resolved
// here, so a host in one and a public network in the other have nothing in common.
func Intersect(a, b Policy) Policy {
	both := Policy{Internet: a.Internet && b.Internet}
	both.addInner(a, b)
	both.addInner(b, a)
	both.Networks = outermost(both.Networks)
	return both
}

// addInner adds what of inner's rules lies within outer's.
func (p *Policy) addInner(inner, outer Policy) {
	for _, network := range inner.Networks {
		if outer.Internet {
			p.Networks = append(p.Networks, Without(network, Private)...)
		}
		for _, around := range outer.Networks {
			if around.Overlaps(network) && around.Bits() <= network.Bits() {
				p.Networks = append(p.Networks, network)
			}
		}
	}
	for _, host := range inner.Hosts {
		if outer.Internet {
			p.Hosts = append(p.Hosts, host)
		}
		for _, around := range outer.Hosts {
			if around.covers(host.Name) && (host.Port == 0 || around.Port == 0 || host.Port == around.Port) {
				p.Hosts = append(p.Hosts, Host{Name: host.Name, Port: cmp.Or(host.Port, around.Port)})
			}
		}
	}
}

// Without returns the parts of an IPv4 network that lie in none of the holes.
func Without(network netip.Prefix, holes []netip.Prefix) []netip.Prefix {
	for _, hole := range holes {
		if !hole.Overlaps(network) {
			continue
		}
		if hole.Bits() <= network.Bits() {
			return nil
		}
		bits, start := network.Bits()+1, network.Addr().As4()
		binary.BigEndian.PutUint32(start[:], binary.BigEndian.Uint32(start[:])|1<<(32-bits))
		return append(Without(netip.PrefixFrom(network.Addr(), bits), holes), Without(netip.PrefixFrom(netip.AddrFrom4(start), bits), holes)...)
	}
	return []netip.Prefix{network}
}
