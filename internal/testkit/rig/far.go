//go:build e2e

package rig

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const farAgentAddress = "10.254.77.2:7443"

// A FarNode is the testbed's second Nomad client, which is named "far".
type FarNode struct {
	ID    string
	Agent *Process

	t     testing.TB
	dir   string // of the near node
	certs string
}

// OnTwoNodes is OnNomad with a far node, whose agent is not yet started. There
// are certificates for the nodes "far" and "other".
func OnTwoNodes(t testing.TB, config string) (*Hub, *FarNode) {
	t.Helper()
	far := &FarNode{t: t, dir: Testbed(t), certs: t.TempDir()}
	t.Cleanup(func() { Run(t, Path("e2e/testbed"), "remove-node") })
	Run(t, Path("e2e/testbed"), "add-node")
	far.ID = Run(t, "nomad", "node", "status", "-filter", "Name == far", "-t", "{{range .}}{{.ID}}{{end}}")
	Run(t, Path("bin/sandhub"), "node", "cert", "--dir", far.certs, "far", "other")
	return onNomad(t, far.tlsBlock("hub"), config), far
}

func (f *FarNode) tlsBlock(holder string) string {
	base := filepath.Join(f.certs, holder)
	return fmt.Sprintf("tls {\nca = %q\ncert = %q\nkey = %q\n}", filepath.Join(f.certs, "ca.pem"), base+".pem", base+".key")
}

// StartAgent runs the node's agent, in place of any other, with the certificate
// of the node certName. It returns when Nomad's servers know of it.
func (f *FarNode) StartAgent(certName string, spot bool) {
	f.t.Helper()
	if f.Agent != nil {
		f.Agent.Stop(syscall.SIGTERM)
	}
	file := WriteFile(f.t, "far.hcl", fmt.Sprintf("node {\nsocket = %q\nlisten = %q\nspot = %t\n%s\n}",
		filepath.Join(f.dir+"-far", "node.sock"), farAgentAddress, spot, f.tlsBlock("node-"+certName)))
	f.Agent = Start(f.t, nil, Path("e2e/testbed"), "far", "sh", "-c", `NOMAD_TOKEN=$TESTBED_NODE_TOKEN exec sandhub-node node --config "$0"`, file)
	f.Agent.AwaitOutput("the node agent is ready")
	f.AwaitNomad(`{{index .Meta "sandhub.spot"}}`, fmt.Sprint(spot))
}

// AwaitNomad waits until a template, given the servers' view of the node, yields want.
func (f *FarNode) AwaitNomad(template, want string) {
	f.t.Helper()
	Eventually(f.t, func() error {
		if got := Run(f.t, "nomad", "node", "status", "-t", template, f.ID); got != want {
			return fmt.Errorf("the far node's %s is %q, want %q", template, got, want)
		}
		return nil
	})
}

// Cut makes the link to the node drop everything in silence, until restore is called.
func (f *FarNode) Cut() (restore func()) {
	f.t.Helper()
	f.Run("nft", `add table inet cut
		add chain inet cut arriving { type filter hook input priority -300; }
		add chain inet cut leaving { type filter hook output priority -300; }
		add rule inet cut arriving iifname near0 drop
		add rule inet cut leaving oifname near0 drop`)
	return func() { f.Run("nft", "delete table inet cut") }
}

// Run runs a program on the node.
func (f *FarNode) Run(args ...string) string {
	f.t.Helper()
	return Run(f.t, Path("e2e/testbed"), append([]string{"far"}, args...)...)
}

// Containers lists the sandboxes in the node's Docker, running or not.
func (f *FarNode) Containers() []string {
	f.t.Helper()
	return strings.Fields(f.Run("docker", "ps", "--all", "--filter", "label=sandhub.job", "--format", `{{.Label "sandhub.job"}}`))
}
