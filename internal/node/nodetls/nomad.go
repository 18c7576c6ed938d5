package nodetls

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
)

// Nomad returns a holder's files for Nomad's own TLS, and makes those that are
// missing. Its roles are "server", "client" and "cli".
func (f Folder) Nomad(holder string, roles ...string) (Files, error) {
	return f.issue(holder, func(a Authority) (Pair, error) {
		template := &x509.Certificate{
			Subject: pkix.Name{CommonName: roles[0] + ".global.nomad"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		}
		for _, role := range roles {
			template.DNSNames = append(template.DNSNames, role+".global.nomad")
		}
		if roles[0] != "cli" {
			template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
		}
		return a.issue(template)
	})
}
