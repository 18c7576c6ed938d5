//go:build e2e

// Package isolation tests what must hold on a node under each runner that has a
// node agent. TESTBED_RUNNER chooses one:
//
//	nomad           the default
//	docker          with the stock runtimes
//	docker-wrapped  with the wrapper, as on a machine that set-up has prepared
package isolation

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"testing"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/runner/docker"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
	"github.com/sandhub/sandhub/internal/testkit/sandboxtest"
	"github.com/sandhub/sandhub/nomad"
)

const mebibyte = 1 << 20

var (
	runnerName = cmp.Or(os.Getenv("TESTBED_RUNNER"), "nomad")
	onNomad    = runnerName == "nomad"
	wrapped    = runnerName != "docker"

	runtimes = config.Runtimes{RuntimeClass: "kata", AllowSharedKernel: true}
	onDocker = config.Docker{Runtimes: runtimes, StockRuntimes: !wrapped}
	node     = nodeInTheWorld()
	agent    nodetest.Agent
)

type runner interface {
	sandbox.Runner
	sandbox.ImageFinder
	sandbox.NodeLister
	sandbox.RoomCounter
	sandbox.Surveyor
}

func TestMain(m *testing.M) {
	sandboxtest.Patience = nodetest.Patience
	agent.Config = &config.Config{Node: node}
	if !onNomad {
		agent.Config.Runner = &onDocker
	}
	agent.Open = func() (sandbox.NodeLister, error) { return openRunner("setup", "") }
	agent.Main(m)
}

func openRunner(hubID, nomadAddress string) (runner, error) {
	switch runnerName {
	case "nomad":
		return nomad.New(hubID, config.Nomad{Address: nomadAddress, Runtimes: runtimes}, slog.Default())
	case "docker", "docker-wrapped":
		return docker.New(hubID, onDocker, node.Socket, slog.Default())
	}
	return nil, fmt.Errorf("TESTBED_RUNNER %q is none of nomad, docker and docker-wrapped", runnerName)
}

func newRunner(t *testing.T, hubID string) runner {
	r, err := openRunner(hubID, relayToNomad(t))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func needWrapper(t *testing.T) {
	if !wrapped {
		t.Skip("this run does without the wrapper")
	}
}

type testHub struct {
	runner
	*nodetest.Driver
}

func newHub(t *testing.T) *testHub { return openHub(t, nodetest.NewID()) }

func openHub(t *testing.T, hubID string) *testHub {
	r := newRunner(t, hubID)
	return &testHub{r, nodetest.Drive(t, hubID, r)}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
