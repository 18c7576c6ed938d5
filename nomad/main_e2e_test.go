//go:build e2e

package nomad

import (
	"log/slog"
	"testing"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
)

// What holds of every runner that has a node agent is tested in e2e/isolation.

var agent = nodetest.Agent{
	Config: &config.Config{Node: nodetest.Node()},
	Open:   func() (sandbox.NodeLister, error) { return New("setup", config.Nomad{}, slog.Default()) },
}

func TestMain(m *testing.M) { agent.Main(m) }

// newRunner finds Nomad at the usual address if it is given none.
func newRunner(t *testing.T, hubID, address string) *Runner {
	r, err := New(hubID, config.Nomad{Address: address, Runtimes: config.Runtimes{AllowSharedKernel: true}}, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.nomad.Close)
	return r
}

type testHub struct {
	*Runner
	*nodetest.Driver
}

func newHub(t *testing.T) *testHub { return openHub(t, nodetest.NewID()) }

func openHub(t *testing.T, hubID string) *testHub { return drive(t, hubID, newRunner(t, hubID, "")) }

func drive(t *testing.T, hubID string, r *Runner) *testHub {
	return &testHub{r, nodetest.Drive(t, hubID, r)}
}
