package config

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sandhub/sandhub/internal/node/nodetls"
)

const (
	defaultNodeSocket   = "/run/sandhub/node.sock"
	defaultSubnet       = "10.213.208.0/20"
	defaultKataOverhead = "320Mi"
)

// Nomad is the body of the block `runner "nomad"`. The namespace, the ACL token
// and TLS come from Nomad's usual variables, as does Address if it is empty.
type Nomad struct {
	Address           string `hcl:"address,optional"`
	RuntimeClass      string `hcl:"runtime_class,optional"`
	AllowSharedKernel bool   `hcl:"allow_shared_kernel,optional"`
	GPURuntimeClass   string `hcl:"gpu_runtime_class,optional"` // must be Nomad's nvidia_runtime
	KataOverhead      string `hcl:"kata_memory_overhead,optional"`

	TLS          *nodetls.Files `hcl:"tls,block"`              // for the agents of far nodes
	RevokedNodes []string       `hcl:"revoked_nodes,optional"` // by their names in Nomad
}

// finish fills in defaults, and returns a sentence for each thing that is wrong.
func (n *Nomad) finish() []string {
	n.RuntimeClass = cmp.Or(n.RuntimeClass, "kata")
	problems := checkNomadAddress("address", n.Address)
	if err := n.CheckRuntimeClass(n.RuntimeClass); err != nil {
		problems = append(problems, err.Error()+".")
	}
	if n.GPURuntimeClass != "" {
		if err := n.CheckRuntimeClass(n.GPURuntimeClass); err != nil {
			problems = append(problems, "gpu_"+err.Error()+".")
		}
	}
	if _, err := n.KataOverheadBytes(); err != nil {
		problems = append(problems, err.Error()+".")
	}
	for _, name := range n.RevokedNodes {
		if name == "" || name != strings.TrimSpace(name) || strings.Contains(name, ",") {
			problems = append(problems, fmt.Sprintf("revoked_nodes %q is not one node's name. Write each as `sandhub nodes` shows it.", name))
		}
	}
	return problems
}

// KataOverheadBytes is the memory that a VM takes beyond its sandbox's.
func (n *Nomad) KataOverheadBytes() (int64, error) {
	size, err := resource.ParseQuantity(cmp.Or(n.KataOverhead, defaultKataOverhead))
	if err != nil || !size.IsZero() && (size.CmpInt64(1<<20) < 0 || size.CmpInt64(1<<40) > 0) {
		return 0, fmt.Errorf(`kata_memory_overhead %q is neither 0 nor a size from 1Mi to 1Ti. Write one such as %q`, n.KataOverhead, defaultKataOverhead)
	}
	return size.Value(), nil
}

// RuntimeClassFor returns the class under which a profile runs, given the one
// that it names, if any, and whether it has a GPU.
func (n *Nomad) RuntimeClassFor(class string, gpu bool) (string, error) {
	if !gpu {
		class = cmp.Or(class, n.RuntimeClass, "kata")
		return class, n.CheckRuntimeClass(class)
	}
	withGPUs := cmp.Or(n.GPURuntimeClass, "gvisor")
	if class != "" && class != withGPUs {
		return "", fmt.Errorf(`runtime_class %q cannot have a GPU, because Nomad gives GPUs to one runtime only. `+
			`Write %q or leave it out, or change both gpu_runtime_class in runner "nomad" and Nomad's nvidia_runtime`, class, withGPUs)
	}
	return withGPUs, n.CheckRuntimeClass(withGPUs)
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

func checkNomadAddress(field, address string) []string {
	u, err := url.Parse(address)
	if address == "" || err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" {
		return nil
	}
	return []string{fmt.Sprintf(`%s %q is not an HTTP URL. Write one such as "http://127.0.0.1:4646".`, field, address)}
}
