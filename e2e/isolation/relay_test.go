//go:build e2e

package isolation

import (
	"context"
	"io"
	"net"
	"net/url"
	"os"
	"testing"

	"github.com/sandhub/sandhub/internal/testkit/tcptest"
)

// relayToNomad returns an address of Nomad whose connections end with the test.
// A runner keeps its own open, and Nomad allows only a hundred.
func relayToNomad(t *testing.T) string {
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	nomad := must(url.Parse(os.Getenv("NOMAD_ADDR")))
	return nomad.Scheme + "://" + tcptest.Serve(t, func(client net.Conn) {
		server, err := net.Dial("tcp", nomad.Host)
		if err != nil {
			return
		}
		defer context.AfterFunc(ctx, func() { _ = server.Close() })()
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
	})
}
