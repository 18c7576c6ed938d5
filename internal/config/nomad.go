package config

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"path"
)

const (
	defaultNodeSocket = "/run/sandhub/node.sock"
	defaultSubnet     = "10.213.208.0/20"
)

// Nomad is the body of the block `runner "nomad"`. The namespace, the ACL token
// and TLS come from Nomad's usual variables, as does Address if it is empty.
type Nomad struct {
	Address           string `hcl:"address,optional"`
	RuntimeClass      string `hcl:"runtime_class,optional"`
	AllowSharedKernel bool   `hcl:"allow_shared_kernel,optional"`
}

// finish fills in defaults, and returns a sentence for each thing that is wrong.
func (n *Nomad) finish() []string {
	n.RuntimeClass = cmp.Or(n.RuntimeClass, "kata")
	problems := checkNomadAddress("address", n.Address)
	if err := n.CheckRuntimeClass(n.RuntimeClass); err != nil {
		problems = append(problems, err.Error()+".")
	}
	return problems
}

// CheckRuntimeClass says why sandboxes may not run under class, if they may not.
func (n *Nomad) CheckRuntimeClass(class string) error {
	switch {
	case class == "kata", class == "gvisor", class == "runc" && n.AllowSharedKernel:
		return nil
	case class == "runc":
		return fmt.Errorf(`runtime_class %q shares the host's kernel with every sandbox. `+
			`Write "kata" or "gvisor", or set allow_shared_kernel = true in runner "nomad"`, class)
	default:
		return fmt.Errorf(`runtime_class %q is unknown. Write "kata", "gvisor" or "runc"`, class)
	}
}

// Node is the block `node`, which `sandhub node` reads.
type Node struct {
	Socket       string `hcl:"socket,optional"`
	SocketGroup  string `hcl:"socket_group,optional"` // the hub's group; if empty, only root gets in
	Subnet       string `hcl:"subnet,optional"`
	NomadAddress string `hcl:"nomad_address,optional"` // of the Nomad client on this machine

	DNSServers []string `hcl:"dns_servers,optional"` // if empty, those of /etc/resolv.conf
	NeverReach []string `hcl:"never_reach,optional"` // networks that no egress rule opens
}

// finish fills in defaults, and returns a sentence for each thing that is wrong.
func (n *Node) finish() []string {
	n.Socket = cmp.Or(n.Socket, defaultNodeSocket)
	n.Subnet = cmp.Or(n.Subnet, defaultSubnet)
	problems := checkNomadAddress("nomad_address", n.NomadAddress)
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

func checkNomadAddress(field, address string) []string {
	u, err := url.Parse(address)
	if address == "" || err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" {
		return nil
	}
	return []string{fmt.Sprintf(`%s %q is not an HTTP URL. Write one such as "http://127.0.0.1:4646".`, field, address)}
}
