//go:build e2e && vm

package host

import (
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/testkit/rig"
)

const (
	mirror    = "http://outside.test"
	authority = "outside.test:14000"
)

// serveOutside is all that the server can reach: what scripts/vm-mirror has laid out, which
// is a registry too, and an ACME authority. It returns the file of that authority's root.
func serveOutside(t *testing.T) (root string) {
	listener, err := net.Listen("tcp", "outside.test:80")
	if err != nil {
		t.Fatal(err)
	}
	files := http.FileServer(http.Dir(vmFile(t, "mirror")))
	web := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/manifests/") {
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		}
		files.ServeHTTP(w, r)
	})}
	go func() { _ = web.Serve(listener) }()
	t.Cleanup(func() { _ = web.Close() })

	own, root := rig.Pebble{Listen: authority, HTTPPort: "80", TLSPort: "443", Life: 24 * time.Hour}.Start(t)
	feedFile(t, own, `cat >>/etc/ssl/certs/ca-certificates.crt; mkdir /etc/docker
		echo '{"registry-mirrors": ["`+mirror+`"], "insecure-registries": ["outside.test"]}' >/etc/docker/daemon.json`)
	return root
}
