//go:build e2e

package rig

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"testing"
	"time"
)

// SelfSigned returns the files of a certificate for the tests' names, which is its own root.
func SelfSigned(t testing.TB) (cert, key string) {
	dir := t.TempDir()
	cert, key = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	Run(t, "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1", "-subj", "/CN=lab.test",
		"-addext", "subjectAltName=DNS:lab.test,DNS:*.boxes.lab.test,DNS:outside.test,IP:127.0.0.1", "-out", cert, "-keyout", key)
	return cert, key
}

// Trusting returns the roots in some files.
func Trusting(t testing.TB, files ...string) *x509.CertPool {
	roots := x509.NewCertPool()
	for _, file := range files {
		roots.AppendCertsFromPEM([]byte(Run(t, "cat", file)))
	}
	return roots
}

// Pebble is an ACME authority.
type Pebble struct {
	Listen            string
	HTTPPort, TLSPort string        // at which it checks a name
	Life              time.Duration // of its certificates
	Flags             []string
}

// Start returns the files of the root of its own HTTPS, and of the root of what it issues.
func (p Pebble) Start(t testing.TB) (own, issuer string) {
	t.Helper()
	own, key := SelfSigned(t)
	management := FreeAddress(t)
	config := WriteFile(t, "pebble.json", fmt.Sprintf(`{"pebble": {"listenAddress": %q, "managementListenAddress": %q, "certificate": %q, "privateKey": %q,
		"httpPort": %s, "tlsPort": %s, "certificateValidityPeriod": %d}}`, p.Listen, management, own, key, p.HTTPPort, p.TLSPort, p.Life/time.Second))
	Start(t, []string{"PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0", "PEBBLE_AUTHZREUSE=0"}, append([]string{"pebble", "-config", config}, p.Flags...)...).
		AwaitOutput("ACME directory available")
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: Trusting(t, own)}}}
	var root []byte
	Eventually(t, func() error {
		resp, err := client.Get("https://" + management + "/roots/0")
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		root, err = io.ReadAll(resp.Body)
		return err
	})
	return own, WriteFile(t, "root.pem", string(root))
}
