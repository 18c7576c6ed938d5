package process

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/sandboxtest"
	"github.com/sandhub/sandhub/internal/testkit/tcptest"
)

func TestConformance(t *testing.T) {
	// Not t.TempDir, whose long name may leave the guest no room for a socket's.
	root, err := os.MkdirTemp("/tmp", "sandhub")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(root)) })
	sandboxtest.Run(t, sandboxtest.Target{
		Open:  func(t *testing.T, hub string) sandbox.Runner { return open(t, filepath.Join(root, hub)) },
		Base:  sandbox.Spec{Env: map[string]string{"GORACE": "atexit_sleep_ms=0"}},
		Guest: []string{os.Args[0], "guest"},
		Outside: func(t *testing.T) sandboxtest.Outside {
			return sandboxtest.Outside{Public: netip.MustParseAddrPort(tcptest.Serve(t, func(net.Conn) {}))}
		},
		Lacks: map[sandboxtest.Ability]string{
			sandboxtest.Callers:             "all its sandboxes call from one address",
			sandboxtest.EgressRules:         "an app shares the hub's network, and there is no proxy",
			sandboxtest.ReadOnlyEnvironment: "a sandbox runs as the user who owns the files",
			sandboxtest.OfflineHeadless:     new(Runner).Caveat(),
		},
	})
}
