// Package nodetls makes and checks the certificates by which a hub and the
// agents of far nodes know each other. A certificate names its holder's role in
// a URI, so that being signed by the authority is not enough.
package nodetls

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"os"
	"slices"
)

// agentName is in every node's certificate, so a node's address may change.
const agentName = "node.sandhub.invalid"

func hubRole() *url.URL { return &url.URL{Scheme: "sandhub", Host: "hub"} }

func nodeRole(name string) *url.URL {
	return &url.URL{Scheme: "sandhub", Host: "node", Path: "/" + name}
}

// Files is the block `tls`: the paths of three PEM files.
type Files struct {
	CA   string `hcl:"ca"`
	Cert string `hcl:"cert"`
	Key  string `hcl:"key"`
}

// Credentials are what one side shows, and whom it trusts.
type Credentials struct {
	own   tls.Certificate
	roots *x509.CertPool
}

// Load reads the files.
func (f Files) Load() (*Credentials, error) {
	own, err := tls.LoadX509KeyPair(f.Cert, f.Key)
	if err != nil {
		return nil, fmt.Errorf("tls: cert %q and key %q must be a pair from `sandhub node cert`: %w", f.Cert, f.Key, err)
	}
	authority, err := os.ReadFile(f.CA)
	if err != nil {
		return nil, fmt.Errorf("tls: ca: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(authority) {
		return nil, fmt.Errorf("tls: ca %q holds no certificate. Name the ca.pem from `sandhub node cert`", f.CA)
	}
	return &Credentials{own: own, roots: roots}, nil
}

// AcceptHub is an agent's side. It lets in the hub, and no node.
func (c *Credentials) AcceptHub() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{c.own},
		ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: c.roots,
		VerifyConnection: requireRole(hubRole()), SessionTicketsDisabled: true,
	}
}

// ReachNode is the hub's side. It accepts only the node of that name in Nomad:
// any node's token can change the address that another has published.
func (c *Credentials) ReachNode(name string) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{c.own},
		ServerName: agentName, RootCAs: c.roots,
		VerifyConnection: requireRole(nodeRole(name)),
	}
}

func requireRole(role *url.URL) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		held := state.PeerCertificates[0].URIs
		if slices.ContainsFunc(held, func(u *url.URL) bool { return u.String() == role.String() }) {
			return nil
		}
		return fmt.Errorf("the peer's certificate is for %v, not %s: make the right one with `sandhub node cert`", held, role)
	}
}
