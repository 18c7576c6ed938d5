package config

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"path"
	"strconv"

	"github.com/sandhub/sandhub/internal/node/nodetls"
)

const (
	defaultNodeSocket = "/run/sandhub/node.sock"
	defaultSubnet     = "10.213.208.0/20"
)

// Node is the block `node`, which `sandhub node` reads.
type Node struct {
	Socket       string `hcl:"socket,optional"`
	SocketGroup  string `hcl:"socket_group,optional"` // the hub's group; if empty, only root gets in
	Subnet       string `hcl:"subnet,optional"`
	NomadAddress string `hcl:"nomad_address,optional"` // of the Nomad client on this machine
	Spot         bool   `hcl:"spot,optional"`

	Listen    string         `hcl:"listen,optional"`    // for a hub on another machine
	Advertise string         `hcl:"advertise,optional"` // where that hub finds Listen
	TLS       *nodetls.Files `hcl:"tls,block"`

	DNSServers []string `hcl:"dns_servers,optional"` // if empty, those of /etc/resolv.conf
	NeverReach []string `hcl:"never_reach,optional"` // networks that no egress rule opens
}

// finish fills in defaults, and returns a sentence for each thing that is wrong.
func (n *Node) finish() []string {
	n.Socket = cmp.Or(n.Socket, defaultNodeSocket)
	n.Subnet = cmp.Or(n.Subnet, defaultSubnet)
	problems := append(checkNomadAddress("nomad_address", n.NomadAddress), n.checkListener()...)
	if !path.IsAbs(n.Socket) {
		problems = append(problems, fmt.Sprintf("socket %q is not an absolute path. Write one such as %q.", n.Socket, defaultNodeSocket))
	}
	subnet, err := netip.ParsePrefix(n.Subnet)
	if err != nil || !subnet.Addr().Is4() || subnet.Bits() > 28 || subnet != subnet.Masked() {
		problems = append(problems, fmt.Sprintf("subnet %q is not an IPv4 network of at least 16 addresses. Write one such as %q.", n.Subnet, defaultSubnet))
	}
	for _, server := range n.DNSServers {
		_, errAddr := netip.ParseAddr(server)
		if _, err := netip.ParseAddrPort(server); err != nil && errAddr != nil {
			problems = append(problems, fmt.Sprintf(`node: dns_servers %q is not an address. Write one such as "10.0.0.2" or "10.0.0.2:53".`, server))
		}
	}
	for _, text := range n.NeverReach {
		if network, err := netip.ParsePrefix(text); err != nil || !network.Addr().Is4() || network != network.Masked() {
			problems = append(problems, fmt.Sprintf(`node: never_reach %q is not an IPv4 network. Write one such as "203.0.113.0/24".`, text))
		}
	}
	return problems
}

func (n *Node) checkListener() (problems []string) {
	if n.Listen == "" {
		if n.Advertise != "" || n.TLS != nil {
			return []string{`node: advertise and tls do nothing without listen. Add one such as listen = ":7443".`}
		}
		return nil
	}
	if n.TLS == nil {
		problems = append(problems, "node: listen needs a tls block. Make its files with `sandhub node cert`.")
	}
	valid, dialable := checkHostPort(n.Listen)
	if !valid {
		problems = append(problems, fmt.Sprintf(`node: listen %q is not an address with a port. Write one such as ":7443".`, n.Listen))
	}
	if dialable {
		n.Advertise = cmp.Or(n.Advertise, n.Listen)
	}
	if _, dialable := checkHostPort(n.Advertise); !dialable && (valid || n.Advertise != "") {
		problems = append(problems, fmt.Sprintf(`node: advertise %q is not a host and port at which the hub finds this node. Write one such as "10.0.0.7:7443".`, n.Advertise))
	}
	return problems
}

// checkHostPort also says whether the address names one host, rather than all of a machine's.
func checkHostPort(address string) (valid, dialable bool) {
	host, port, _ := net.SplitHostPort(address)
	number, err := strconv.ParseUint(port, 10, 16)
	valid = err == nil && number != 0
	return valid, valid && host != "" && !net.ParseIP(host).IsUnspecified()
}
