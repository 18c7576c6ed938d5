//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/setup/doctor"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// One story, because each change of a node takes Nomad many seconds to notice.
// A node holds only one "big" sandbox, which is how they are steered.
func TestAFarNodeThatJoinsIsLostDrainedAndRevoked(t *testing.T) {
	rig.Testbed(t)
	nodeMB, err := strconv.Atoi(rig.Run(t, "nomad", "node", "status", "-self", "-t", "{{.NodeResources.Memory.MemoryMB}}"))
	if err != nil {
		t.Fatal(err)
	}
	hub, far := rig.OnTwoNodes(t, offer("small", `memory = "128Mi"`)+offer("spot", "memory = \"128Mi\"\nspot = true")+
		offer("big", fmt.Sprintf(`memory = "%dMi"`, nodeMB*6/10)))
	join := func(key string) participant {
		p := participant{Browser: hub.Browser(), t: t, hub: hub}
		p.Login(key)
		return p
	}

	t.Log("the hub refuses an agent that has another node's certificate")
	far.StartAgent("other", true)
	thrifty := join("spot")
	thrifty.waitsFor("certificate is for [sandhub://node/other]")
	expectResult(t, doctorResults(t, 1, hub.URL, "--node", "far")[0], doctor.Failed, "agent does not serve")

	t.Log("a spot profile goes to the spot node, and no other does, though it has room")
	far.StartAgent("far", true)
	thrifty.runsOn("far")
	neighbour, filler := join("small"), join("big")
	neighbour.runsOn("near")
	filler.runsOn("near")
	ada := join("big")
	ada.waitsFor("memory")
	ada.Open(ada.Prefix).Expect(t, http.StatusAccepted, "in line")

	t.Log("a node that becomes suitable takes the sandbox that waits, also under a later hub, and serves its websocket")
	hub.Crash()
	far.StartAgent("far", false)
	lost := ada.runsOn("far")
	nearShell := hub.Terminal(neighbour.Browser)
	nearShell.Expect("kept=$((6*7)); echo is-$kept", "is-42")
	farShell := hub.Terminal(ada.Browser)
	farShell.Expect("echo far-$((6*7))", "far-42")
	if containers := far.Containers(); len(containers) != 2 {
		t.Fatalf("the far node has %q, want two sandboxes", containers)
	}
	filler.Open("/hub/logout")

	t.Log("the link is cut")
	restore := far.Cut()
	join("small").runsOn("near")
	ada.ends("node-lost", "was lost")
	farShell.AwaitClose()
	expectResult(t, doctorResults(t, 1, hub.URL, "--node", "far")[0], doctor.Failed, "Nomad does not hear")
	ada.Post("/hub/restart", url.Values{"sandbox": {lost.ID}})
	ada.runsOn("near")

	t.Log("the node returns, and keeps nothing")
	restore()
	far.AwaitNomad("{{.Status}}", "ready")
	expectEmpty(t, far)

	t.Log("the doctor checks both nodes, though Nomad would choose the emptier")
	awaitNode(t, hub.API, "far", "ready")
	results := doctorResults(t, 11, hub.URL)
	for i, r := range results[:10] {
		node := []string{"far", "near"}[i/5]
		if expectResult(t, r, doctor.Passed); r.Node != node || (r.Check == "kernel" && !strings.Contains(r.Detail, "node "+node)) {
			t.Errorf("%+v is not of %s", r, node)
		}
	}
	expectResult(t, results[10], doctor.Failed, "spot: none fits")

	t.Log("a drain ends a sandbox long before its deadline")
	bob := join("big")
	drained := bob.runsOn("far")
	rig.Run(t, "nomad", "node", "drain", "-enable", "-deadline", "1h", "-detach", "-yes", far.ID)
	bob.ends("node-drained", "taken out of service")
	expectEmpty(t, far)
	expectResult(t, doctorResults(t, 1, hub.URL, "--node", "far")[0], doctor.Skipped)

	nearShell.Expect("echo still-$kept", "still-42")

	t.Log("a revoked node loses its sandbox, and does not get the one that was waiting for its room")
	rig.Run(t, "nomad", "node", "drain", "-disable", "-yes", far.ID)
	awaitNode(t, hub.API, "far", "ready")
	bob.Post("/hub/restart", url.Values{"sandbox": {drained.ID}})
	bob.runsOn("far")
	carol := join("big")
	carol.waitsFor("memory")
	// Counted at the far end: each new connection to the agent.
	far.Run("nft", `add table inet count
		add chain inet count arriving { type filter hook input priority -300; }
		add rule inet count arriving tcp dport 7443 tcp flags syn counter`)
	dialled := func() bool { return !strings.Contains(far.Run("nft", "list table inet count"), "packets 0 ") }
	if awaitNode(t, hub.API, "far", "ready"); !dialled() {
		t.Fatal("the hub does not dial a node that it trusts")
	}
	hub.Stop(syscall.SIGKILL)
	far.Run("nft", `flush chain inet count arriving
		add rule inet count arriving tcp dport 7443 tcp flags syn counter`)
	hub.ConfigureRunner(`revoked_nodes = ["far"]`)
	hub.Crash()
	bob.ends("node-drained", "taken out of service")
	bob.awaitSandbox("says why it ended", func(s api.Sandbox) bool { return strings.Contains(s.Reason.Detail, "far, was revoked") })

	t.Log("it stays out when it comes back with what it had, also under a later hub")
	far.StartAgent("far", false)
	hub.Crash()
	awaitNode(t, hub.API, "far", "revoked")
	rig.Eventually(t, func() error { // by when Nomad would have given its room away
		if running := rig.Run(t, "nomad", "node", "status", "-allocs", "-filter", "Name == far"); !strings.HasSuffix(running, " 0") {
			return fmt.Errorf("Nomad has %s", running)
		}
		return nil
	})
	join("small").runsOn("near")
	ada.Open("/hub/logout")
	carol.runsOn("near")
	if dialled() {
		t.Error("the hub has dialled the revoked node")
	}
}

func awaitNode(t *testing.T, hub *api.Client, name, state string) {
	t.Helper()
	rig.Eventually(t, func() error {
		nodes, err := hub.Nodes(t.Context())
		if !slices.ContainsFunc(nodes, func(n api.Node) bool { return n.Name == name && n.State == state }) {
			return fmt.Errorf("%s is not %s: %+v, %w", name, state, nodes, err)
		}
		return nil
	})
}

// offer defines a profile, and a workshop for it whose key is its name.
func offer(name, fields string) string {
	return fmt.Sprintf("profile %[1]q {\nimage = %[2]q\ncpu_reserve = \"50m\"\n%[3]s\n}\nworkshop %[1]q {\nkey = %[1]q\nprofiles = [%[1]q]\n}\n", name, rig.Image, fields)
}

func expectEmpty(t *testing.T, far *rig.FarNode) {
	t.Helper()
	rig.Eventually(t, func() error {
		if left := far.Containers(); len(left) > 0 {
			return fmt.Errorf("the far node still has %q", left)
		}
		return nil
	})
}

type participant struct {
	*hubtest.Browser
	t   *testing.T
	hub *rig.Hub
}

// awaitSandbox waits until the admin sees a sandbox of this seat that matches.
func (p participant) awaitSandbox(what string, matches func(api.Sandbox) bool) (found api.Sandbox) {
	p.t.Helper()
	rig.Eventually(p.t, func() error {
		var seen string
		for _, found = range p.hub.Sandboxes() {
			if found.Owner != p.Seat() {
				continue
			}
			if matches(found) {
				return nil
			}
			seen += fmt.Sprintf("; one is %s on %q, waits for %q, ended with %+v", found.State, found.Node, found.WaitingFor+found.Outage, found.Reason)
		}
		return fmt.Errorf("no sandbox of %s %s%s", p.Seat(), what, seen)
	})
	return found
}

func (p participant) runsOn(node string) api.Sandbox {
	p.t.Helper()
	return p.awaitSandbox("runs on "+node, func(s api.Sandbox) bool { return s.State == api.StateRunning && s.Node == node })
}

func (p participant) waitsFor(text string) {
	p.t.Helper()
	p.awaitSandbox("waits for "+text, func(s api.Sandbox) bool { return strings.Contains(s.WaitingFor+s.Outage, text) })
}

func (p participant) ends(cause, told string) {
	p.t.Helper()
	p.awaitSandbox("ended as "+cause, func(s api.Sandbox) bool { return s.State == api.StateEnded && s.Reason.Cause == cause })
	p.Open(p.Prefix).Expect(p.t, http.StatusFailedDependency, told)
}
