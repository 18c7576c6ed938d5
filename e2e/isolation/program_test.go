//go:build e2e

package isolation

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// An agentProgram takes the place of the shared agent for one test. It can be
// killed, and the probe's image is made of it and not of the test's own program.
type agentProgram struct {
	t       *testing.T
	process *exec.Cmd
}

func useAgentProgram(t *testing.T) *agentProgram {
	p := &agentProgram{t: t}
	agent.Stop()
	t.Cleanup(func() {
		p.killAgent()
		agent.Resume(t)
	})
	p.startAgent()
	return p
}

func (p *agentProgram) startAgent() {
	config := fmt.Sprintf("node {\nsocket = %q\nsubnet = %q\ndns_servers = %q\nnever_reach = %q\n}\n", node.Socket, node.Subnet, node.DNSServers, node.NeverReach)
	if !onNomad {
		config += fmt.Sprintf("runner \"docker\" {\nallow_shared_kernel = true\nstock_runtimes = %t\n}\n", !wrapped)
	}
	p.process = exec.Command("sandhub-node", "node", "--config", rig.WriteFile(p.t, "node.hcl", config))
	p.process.Env, p.process.Stderr = append(os.Environ(), "NOMAD_TOKEN="+os.Getenv("TESTBED_NODE_TOKEN")), os.Stderr
	if err := p.process.Start(); err != nil {
		p.t.Fatal(err)
	}
	if err := agent.AwaitReady(p.t.Context()); err != nil {
		p.t.Fatal(err)
	}
}

func (p *agentProgram) killAgent() {
	if p.process.Process != nil {
		_ = p.process.Process.Kill()
		_ = p.process.Wait()
	}
}
