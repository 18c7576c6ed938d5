//go:build e2e

package isolation

import (
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandhub/sandhub/internal/node/envstore"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
	"github.com/sandhub/sandhub/internal/testkit/sandboxtest"
)

func TestConformance(t *testing.T) {
	nodetest.EachRuntime(t, func(t *testing.T, class string) {
		sandboxtest.Run(t, sandboxtest.Target{
			Open:    func(t *testing.T, hub string) sandbox.Runner { return newRunner(t, hub) },
			Base:    nodetest.Spec(class),
			Guest:   []string{"serve", "guest"},
			Outside: outside,
			Forget:  func(digest string) { _ = os.RemoveAll(filepath.Dir(envstore.NodeRoot.Files(digest))) },
		})
	})
}

func outside(t *testing.T) sandboxtest.Outside {
	newWorld(t)
	web := func(address string) netip.AddrPort { return netip.MustParseAddrPort(address + ":80") }
	return sandboxtest.Outside{
		Public: web(publicAddress), Private: web(listedAddress), OtherPrivate: web(otherPrivate),
		Name: "example.com", OtherName: "unlisted.test",
	}
}
