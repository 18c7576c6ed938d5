//go:build e2e

package nomad

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/nomad/internal/firewall"
)

func TestPeersAndHostAreClosed(t *testing.T) {
	gateway := netip.MustParsePrefix(nodeConfig.Subnet).Addr().Next().String()
	service := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "hello")
	}))
	listener, err := net.Listen("tcp", gateway+":8100")
	if err != nil {
		t.Fatal(err)
	}
	_ = service.Listener.Close()
	service.Listener = listener
	service.Start()
	defer service.Close()

	eachRuntime(t, func(t *testing.T, class string) {
		h := newHub(t)
		app := baseSpec(class, httpd...)
		app.Port = 8100
		peer := h.inspect(h.run(app), "{{.NetworkSettings.Networks.sandhub.IPAddress}}")
		eventually(t, "the peer to listen", func() bool {
			conn, err := h.Dial(t.Context(), app.ID, app.Port)
			return err == nil && conn.Close() == nil
		})
		id := h.run(baseSpec(class))
		wantOpen := func(want bool, when string) {
			t.Helper()
			for name, address := range map[string]string{"host": gateway, "peer": peer} {
				output, _ := h.try(id, fmt.Sprintf(`{ printf 'GET / HTTP/1.0\r\n\r\n'; sleep 0.3; } | nc -w 2 %s 8100`, address))
				if open := strings.Contains(output, "hello"); open != want {
					t.Errorf("%s, the %s is open: %v (%s)", when, name, open, output)
				}
			}
		}
		wantOpen(false, "with every guard")

		host(t, "iptables", "-I", "FORWARD", "-i", firewall.Bridge, "-j", "ACCEPT")
		defer host(t, "iptables", "-D", "FORWARD", "-i", firewall.Bridge, "-j", "ACCEPT")
		wantOpen(false, "without Docker's rules")

		defer restoreFirewall(t)
		host(t, "nft", "delete", "table", "inet", "sandhub")
		wantOpen(true, "with no guard")

		h.run(baseSpec(class))
		wantOpen(false, "after the next start")
	})
}

func restoreFirewall(t *testing.T) {
	if err := firewall.Load(); err != nil {
		t.Fatal(err)
	}
}
