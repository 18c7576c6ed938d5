package egress

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Parse reads rules. Each problem is a sentence to follow the field's name; the
// policy holds the rules that had none.
func Parse(rules []string) (p Policy, problems []string) {
	for _, written := range rules {
		rule := strings.ToLower(strings.TrimSpace(written))
		problem := p.add(rule)
		if rule == "none" && slices.ContainsFunc(rules, func(other string) bool { return !strings.EqualFold(strings.TrimSpace(other), rule) }) {
			problem = "contradicts the other rules. Write it alone, or remove it."
		}
		if problem != "" {
			problems = append(problems, fmt.Sprintf("%.100q %s", written, problem))
		}
	}
	p.Networks = outermost(p.Networks)
	return p, problems
}

func (p *Policy) add(rule string) (problem string) {
	address, _, _ := strings.Cut(rule, "/")
	addr, notAddress := netip.ParseAddr(address)
	switch {
	case rule == "none":
	case rule == "full":
		p.Internet = true
	case rule == "*" || rule == "all" || rule == "any":
		return `is not a host name. Write "full" for the internet.`
	case notAddress != nil:
		return p.addHost(rule)
	case !addr.Is4():
		return "is IPv6, which sandboxes do not have. Write an IPv4 network."
	case rule == address:
		p.Networks = append(p.Networks, netip.PrefixFrom(addr, 32))
	default:
		return p.addNetwork(rule)
	}
	return ""
}

func (p *Policy) addNetwork(rule string) (problem string) {
	network, err := netip.ParsePrefix(rule)
	switch {
	case err != nil:
		return `is not a network. Write, for example, "10.1.0.0/16".`
	case network.Bits() == 0:
		return `would open every private network too. Write "full", and list the private ones that you mean.`
	case network != network.Masked():
		return fmt.Sprintf("could mean a network or one address. Write %q or %q.", network.Masked(), network.Addr())
	}
	p.Networks = append(p.Networks, network)
	return ""
}

func (p *Policy) addHost(rule string) (problem string) {
	if u, err := url.Parse(rule); err == nil && u.Host != "" {
		return fmt.Sprintf("is a URL. Write %q.", u.Host)
	}
	name, port, hasPort := strings.Cut(rule, ":")
	name = strings.TrimSuffix(name, ".")
	number, err := strconv.ParseUint(port, 10, 16)
	if _, notAddress := netip.ParseAddr(name); notAddress == nil {
		return fmt.Sprintf("has a port, which only a host name can have. Write %q.", name)
	}
	if !validName(strings.TrimPrefix(name, "*.")) || (hasPort && (err != nil || number == 0)) {
		return `is not a rule. Write "none", "full", a host such as "*.example.org:443", or a network such as "10.1.0.0/16".`
	}
	p.Hosts = append(p.Hosts, Host{Name: name, Port: uint16(number)})
	return ""
}

// The last label starts with a letter, so no spelling of an address is a name.
var hostName = regexp.MustCompile(`^([a-z0-9_-]+\.)*[a-z][a-z0-9-]*$`)

func validName(name string) bool { return len(name) <= 253 && hostName.MatchString(name) }

// outermost sorts networks, and drops those that lie within another.
func outermost(networks []netip.Prefix) []netip.Prefix {
	slices.SortFunc(networks, func(a, b netip.Prefix) int {
		return cmp.Or(a.Addr().Compare(b.Addr()), cmp.Compare(a.Bits(), b.Bits()))
	})
	var kept []netip.Prefix
	for _, network := range networks {
		if len(kept) == 0 || !kept[len(kept)-1].Overlaps(network) {
			kept = append(kept, network)
		}
	}
	return kept
}
