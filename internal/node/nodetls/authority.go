package nodetls

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/url"
	"time"
)

const (
	lifetime  = 10 * 365 * 24 * time.Hour // of the authority, and so of all that it signs
	clockSkew = 24 * time.Hour
)

// A Pair is a certificate and its private key, in PEM.
type Pair struct{ Cert, Key []byte }

// An Authority signs for one hub and its nodes.
type Authority Pair

// NewAuthority makes an authority with a new key.
func NewAuthority() (Authority, error) {
	self := &x509.Certificate{
		Subject: pkix.Name{CommonName: "sandhub authority"}, NotAfter: time.Now().Add(lifetime),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	pair, err := sign(self, nil)
	return Authority(pair), err
}

// Hub issues the certificate that opens every agent.
func (a Authority) Hub() (Pair, error) {
	return a.issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "sandhub hub"}, URIs: []*url.URL{hubRole()},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
}

// Node issues the certificate of the node that has this name in Nomad.
func (a Authority) Node(name string) (Pair, error) {
	return a.issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "sandhub node"}, URIs: []*url.URL{nodeRole(name)}, DNSNames: []string{agentName},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
}

func (a Authority) issue(template *x509.Certificate) (Pair, error) {
	signer, err := tls.X509KeyPair(a.Cert, a.Key)
	if err != nil {
		return Pair{}, fmt.Errorf("reading the authority's certificate and key: %w", err)
	}
	template.NotAfter, template.KeyUsage = signer.Leaf.NotAfter, x509.KeyUsageDigitalSignature
	return sign(template, &signer)
}

// sign gives template a new key. With no signer, that key signs it.
func sign(template *x509.Certificate, signer *tls.Certificate) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-clockSkew)
	cert, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return Pair{}, err
	}
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	return Pair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}),
	}, err
}
