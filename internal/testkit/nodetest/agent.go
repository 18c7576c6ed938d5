//go:build e2e

package nodetest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/agent"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// Node returns the least settings of an agent in the testbed.
func Node() *config.Node {
	return &config.Node{Socket: filepath.Join(Testbed, "node.sock"), Subnet: "10.213.208.0/20"}
}

// An Agent is the node agent that a package's tests share.
type Agent struct {
	Config *config.Config

	// Open returns a runner that uses this agent, to learn when it serves.
	Open func() (sandbox.NodeLister, error)

	runner sandbox.NodeLister
	stop   func()
}

// Main runs the tests beside the agent, and exits. They find the hub's token in NOMAD_TOKEN.
func (a *Agent) Main(m *testing.M) {
	err := errors.Join(checkTestbed(), useToken("HUB"))
	if err == nil {
		a.runner, err = a.Open()
	}
	if err == nil {
		err = a.start()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	a.Stop()
	os.Exit(code)
}

// checkTestbed keeps the tests from changing the firewall of a real machine.
func checkTestbed() error {
	own, errOwn := os.Stat("/proc/self/ns/net")
	want, errWant := os.Stat("/run/netns/" + filepath.Base(Testbed))
	if errOwn != nil || errWant != nil || !os.SameFile(own, want) {
		return errors.New("these tests need the testbed: use make e2e, or e2e/testbed run")
	}
	return nil
}

func useToken(role string) error {
	return os.Setenv("NOMAD_TOKEN", os.Getenv("TESTBED_"+role+"_TOKEN"))
}

// Stop returns once the agent has ended.
func (a *Agent) Stop() { a.stop() }

// Resume starts the agent again, and waits until it serves.
func (a *Agent) Resume(t *testing.T) {
	t.Helper()
	if err := a.start(); err != nil {
		t.Fatal(err)
	}
}

func (a *Agent) start() error {
	if err := useToken("NODE"); err != nil {
		return err
	}
	running, ended := context.WithCancelCause(context.Background())
	ctx, cancel := context.WithCancel(context.Background())
	go func() { ended(agent.Run(ctx, a.Config, slog.Default())) }()
	a.stop = func() {
		cancel()
		<-running.Done()
	}
	return errors.Join(a.AwaitReady(running), useToken("HUB"))
}

// AwaitReady waits until the node takes sandboxes, whichever agent serves it.
func (a *Agent) AwaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for {
		nodes, err := a.runner.Nodes(ctx, nil)
		if len(nodes) == 1 && nodes[0].State == sandbox.NodeReady {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the node is not ready (%+v): %w", nodes, errors.Join(err, context.Cause(ctx)))
		case <-time.After(50 * time.Millisecond):
		}
	}
}
