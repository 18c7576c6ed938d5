// Package egress says where a sandbox may connect to. It does no I/O: the node
// agent enforces what it decides.
package egress

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// A Policy is what a sandbox may reach. The zero value allows nothing.
type Policy struct {
	Internet bool           `json:"internet,omitempty"` // every public address, directly
	Networks []netip.Prefix `json:"networks,omitempty"` // directly; IPv4, and none overlaps another
	Hosts    []Host         `json:"hosts,omitempty"`    // through the node's proxy
}

// A Host is a host name or, after "*.", every name below one.
type Host struct {
	Name string `json:"name"`
	Port uint16 `json:"port,omitempty"` // 0 for any
}

// Private lists what "full" leaves out: all that is not the internet.
var Private = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("10.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),
	netip.MustParsePrefix("127.0.0.0/8"),
	netip.MustParsePrefix("168.63.129.16/32"), // Azure's agent for virtual machines
	netip.MustParsePrefix("169.254.0.0/16"),
	netip.MustParsePrefix("172.16.0.0/12"),
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("192.168.0.0/16"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("224.0.0.0/3"),
}

// IsPublic reports whether an address is on the IPv4 internet.
func IsPublic(addr netip.Addr) bool { return addr.Unmap().Is4() && !within(Private, addr) }

func within(networks []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(networks, func(n netip.Prefix) bool { return n.Contains(addr.Unmap()) })
}

// Direct reports whether any connection may bypass the proxy.
func (p Policy) Direct() bool { return p.Internet || len(p.Networks) > 0 }

// AllowsAddr reports whether a connection may go to an address as such.
func (p Policy) AllowsAddr(addr netip.Addr) bool {
	return within(p.Networks, addr) || (p.Internet && IsPublic(addr))
}

// Lists reports whether a rule names the host. Port 0 asks about any port.
func (p Policy) Lists(name string, port uint16) bool {
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	return validName(name) && slices.ContainsFunc(p.Hosts, func(h Host) bool {
		return h.covers(name) && (h.Port == 0 || port == 0 || h.Port == port)
	})
}

// Allows reports whether a connection may go to a name that resolves to addr.
// A listed name never opens a private address by itself.
func (p Policy) Allows(name string, port uint16, addr netip.Addr) bool {
	return p.AllowsAddr(addr) || (IsPublic(addr) && p.Lists(name, port))
}

// covers also holds for a narrower pattern: *.org covers *.example.org.
func (h Host) covers(name string) bool {
	suffix, wild := strings.CutPrefix(h.Name, "*")
	return name == h.Name || (wild && strings.HasSuffix(name, suffix))
}

func (h Host) String() string {
	if h.Port == 0 {
		return h.Name
	}
	return h.Name + ":" + strconv.Itoa(int(h.Port))
}

// Rules returns the policy as it would be written, sorted.
func (p Policy) Rules() []string {
	var rules []string
	if p.Internet {
		rules = append(rules, "full")
	}
	for _, network := range p.Networks {
		rules = append(rules, network.String())
	}
	for _, host := range p.Hosts {
		rules = append(rules, host.String())
	}
	if len(rules) == 0 {
		return []string{"none"}
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}
