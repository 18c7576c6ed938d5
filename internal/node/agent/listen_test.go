package agent

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/node/nodetls"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOnlyTheHubGetsInOverTLS(t *testing.T) {
	t.Chdir(t.TempDir()) // a socket's path must be short
	ours, theirs := nodetls.Folder("ours"), nodetls.Folder("theirs")
	listener := must(listenForHub(t.Context(), config.Node{Socket: "node.sock", Listen: "127.0.0.1:0", TLS: new(must(ours.Node("far")))}))
	web := &http.Server{
		Handler:  answer(func(*http.Request) (struct{}, error) { return struct{}{}, nil }),
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelInfo),
	}
	go func() { _ = web.Serve(listener) }()
	defer web.Close()
	address := listener.(*merged).second.Addr().String()
	silent := must(net.Dial("tcp", address)) // with no deadline here, it would block everyone for good
	defer silent.Close()

	if err := (nodeapi.Client{Socket: "node.sock"}).Remove(t.Context(), "a"); err != nil {
		t.Errorf("over the socket: %v", err)
	}
	hub := must(must(ours.Hub()).Load())
	showing := func(cert tls.Certificate) *tls.Config {
		cfg := hub.ReachNode("far")
		cfg.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &cert, nil }
		return cfg
	}
	pair := func(files nodetls.Files) tls.Certificate { return must(tls.LoadX509KeyPair(files.Cert, files.Key)) }
	old := hub.ReachNode("far")
	old.MinVersion, old.MaxVersion = tls.VersionTLS12, tls.VersionTLS12

	for name, test := range map[string]struct {
		tls  *tls.Config
		gets bool
	}{
		"the hub":                     {hub.ReachNode("far"), true},
		"any client named hub":        {showing(signClient("sandhub://hub")), true},
		"a client for something":      {showing(signClient("spiffe://metrics")), false},
		"a node":                      {showing(pair(must(ours.Node("other")))), false},
		"another authority's hub":     {showing(pair(must(theirs.Hub()))), false},
		"no certificate":              {showing(tls.Certificate{}), false},
		"TLS 1.2":                     {old, false},
		"the hub, for another node":   {hub.ReachNode("other"), false},
		"a hub that has no tls block": {nil, false},
	} {
		if err := (nodeapi.Client{Address: address, TLS: test.tls}).Remove(t.Context(), "a"); (err == nil) != test.gets {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// signClient uses the authority in the folder "ours" as another tool might.
func signClient(uri string) tls.Certificate {
	authority := must(tls.LoadX509KeyPair("ours/ca.pem", "ours/ca.key"))
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), URIs: []*url.URL{must(url.Parse(uri))},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	der := must(x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}
