//go:build e2e

package nomad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/agent"
	"github.com/sandhub/sandhub/internal/testkit/sandboxtest"
)

var (
	testbed    = os.Getenv("TESTBED_DIR")
	nodeConfig = config.Node{Socket: filepath.Join(testbed, "node.sock"), Subnet: "10.213.208.0/20"}

	// The runner and the agent get the least policies; only commands get this.
	managementToken = os.Getenv("NOMAD_TOKEN")
	hubToken        = os.Getenv("TESTBED_HUB_TOKEN")

	// The server of e2e/vm has other runtimes than the testbed, and is slower.
	runtimes    = strings.Split(cmp.Or(os.Getenv("TESTBED_RUNTIMES"), "gvisor,runc"), ",")
	slowness, _ = strconv.Atoi(cmp.Or(os.Getenv("TESTBED_SLOWNESS"), "1"))

	// patience turns a hang into a failure. It says nothing about speed.
	patience = time.Duration(slowness) * time.Minute

	// stopAgent stops the node agent that the tests share.
	stopAgent func()
)

func TestMain(m *testing.M) {
	sandboxtest.Patience = patience
	err := checkTestbed()
	if err == nil {
		err = os.Setenv("NOMAD_TOKEN", os.Getenv("TESTBED_NODE_TOKEN"))
	}
	if err == nil {
		err = startAgent()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	stopAgent()
	os.Exit(code)
}

// checkTestbed keeps these tests from changing the firewall of a real machine.
func checkTestbed() error {
	own, errOwn := os.Stat("/proc/self/ns/net")
	want, errWant := os.Stat("/run/netns/" + filepath.Base(testbed))
	if errOwn != nil || errWant != nil || !os.SameFile(own, want) {
		return errors.New("these tests need the testbed: e2e/testbed up && e2e/testbed run go test -tags e2e ./nomad")
	}
	return nil
}

func startAgent() error {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		ended <- agent.Run(ctx, &config.Config{Node: &nodeConfig}, slog.Default())
		close(ended)
	}()
	stopAgent = func() {
		cancel()
		<-ended
	}
	r, err := New("setup", config.Nomad{Runtimes: config.Runtimes{AllowSharedKernel: true}}, slog.Default())
	if err != nil {
		return err
	}
	r.nomad.SetSecretID(hubToken)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if _, err = r.place(ctx, baseSpec(runtimes[0]), func() {}); err == nil {
			return nil
		}
		select {
		case err := <-ended:
			return fmt.Errorf("the node agent ended: %w", err)
		case <-time.After(50 * time.Millisecond):
		}
	}
	return fmt.Errorf("the node never became fit: %w", err)
}
