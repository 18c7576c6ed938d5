package config

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/sandhub/sandhub/internal/node/nodetls"
)

// Nomad is the body of the block `runner "nomad"`. The namespace, the ACL token
// and TLS come from Nomad's usual variables, as does Address if it is empty.
type Nomad struct {
	Runtimes `hcl:",remain"`

	Address      string         `hcl:"address,optional"`
	TLS          *nodetls.Files `hcl:"tls,block"`              // for the agents of far nodes
	RevokedNodes []string       `hcl:"revoked_nodes,optional"` // by their names in Nomad
}

// finish fills in defaults, and returns a sentence for each thing that is wrong.
func (n *Nomad) finish() []string {
	problems := append(checkNomadAddress("address", n.Address), n.Runtimes.finish()...)
	for _, name := range n.RevokedNodes {
		if name == "" || name != strings.TrimSpace(name) || strings.Contains(name, ",") {
			problems = append(problems, fmt.Sprintf("revoked_nodes %q is not one node's name. Write each as `sandhub nodes` shows it.", name))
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
