//go:build e2e

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// serveProcesses runs `sandhub serve` with the process runner.
func serveProcesses(t *testing.T, config string) *rig.Process {
	rig.Testbed(t)
	file := rig.WriteFile(t, "hub.hcl", fmt.Sprintf("data_dir = %q\n%s", t.TempDir(), config))
	hub := rig.Start(t, rig.Secrets, rig.Path("bin/sandhub"), "serve", "--config", file)
	hub.AwaitOutput("the hub is up")
	return hub
}

// presented waits for a certificate for name that roots vouch for, and that is not old.
func presented(t *testing.T, address, name string, roots *x509.CertPool, old *x509.Certificate) (leaf *x509.Certificate) {
	t.Helper()
	rig.Eventually(t, func() error {
		conn, err := tls.Dial("tcp", address, &tls.Config{ServerName: name, RootCAs: roots})
		if err != nil {
			return err
		}
		defer conn.Close()
		if leaf = conn.ConnectionState().PeerCertificates[0]; leaf.Equal(old) {
			return fmt.Errorf("%s still has its old certificate", name)
		}
		return nil
	})
	return leaf
}

func TestCertificateFilesAreReadAgainWhenTheyChange(t *testing.T) {
	cert, key := rig.SelfSigned(t)
	nextCert, nextKey := rig.SelfSigned(t)
	listen, roots := rig.FreeAddress(t), rig.Trusting(t, cert, nextCert)
	serveProcesses(t, fmt.Sprintf("listen = %q\nurl = \"https://lab.test\"\ntls {\ncert_file = %q\nkey_file = %q\n}", listen, cert, key))
	old := presented(t, listen, "lab.test", roots, nil)
	if os.Rename(nextKey, key) != nil || os.Rename(nextCert, cert) != nil {
		t.Fatal("could not replace the files")
	}
	presented(t, listen, "lab.test", roots, old)
}

func TestTheHubGetsAndRenewsCertificatesByACME(t *testing.T) {
	rig.Testbed(t)
	const life = 20 * time.Second
	listen, plain, directory := rig.FreeAddress(t), rig.FreeAddress(t), rig.FreeAddress(t)
	dns, dnsControl := rig.FreeAddress(t), rig.FreeAddress(t)
	rig.Start(t, nil, "pebble-challtestsrv", "-dns01", dns, "-management", dnsControl, "-http01", "", "-https01", "", "-tlsalpn01", "", "-defaultIPv6", "")
	cert, issuer := rig.Pebble{Listen: directory, HTTPPort: rig.Port(plain), TLSPort: rig.Port(listen), Life: life, Flags: []string{"-dnsserver", dns}}.Start(t)
	roots := rig.Trusting(t, issuer)
	config := func(top, inTLS string) string {
		return fmt.Sprintf("listen = %q\nurl = \"https://lab.test\"\n%s\ntls {\nacme_directory = \"https://%s/dir\"\nacme_ca_file = %q\n%s\n}", listen, top, directory, cert, inTLS)
	}

	t.Run("on its own ports", func(t *testing.T) {
		hub := serveProcesses(t, config("", fmt.Sprintf("http_listen = %q", plain)))
		first := presented(t, listen, "lab.test", roots, nil)
		req, _ := http.NewRequest(http.MethodGet, "http://"+plain+"/x?y", nil)
		if resp, err := http.DefaultTransport.RoundTrip(req); err != nil || resp.Header.Get("Location") != "https://lab.test/x?y" {
			t.Errorf("plain HTTP got %v, %v", resp, err)
		}
		// A running hub looks every ten minutes, and a new one at once.
		hub.Stop(syscall.SIGTERM)
		time.Sleep(time.Until(first.NotAfter) - life/4)
		hub.Resume()
		presented(t, listen, "lab.test", roots, first)
	})
	t.Run("a wildcard by DNS", func(t *testing.T) {
		hook := `test "$1" = cleanup || busybox wget -qO- --post-data "{\"host\":\"$2\",\"value\":\"$3\"}" http://` + dnsControl + "/set-txt"
		serveProcesses(t, config(`sandbox_domain = "boxes.lab.test"`, fmt.Sprintf(`dns_hook = ["sh", "-c", %q, "hook"]`, hook)))
		presented(t, listen, "lab.test", roots, nil)
		if names := presented(t, listen, "guest-1.boxes.lab.test", roots, nil).DNSNames; strings.Join(names, " ") != "*.boxes.lab.test" {
			t.Errorf("the certificate is for %q", names)
		}
	})
}
