// Package sandboxtest is the conformance suite for [sandbox.Runner].
package sandboxtest

import (
	"slices"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// A Target is a runner under test. Its sandboxes need sh, cat, sleep and stty.
type Target struct {
	// Open returns a runner for a hub, whose id is lower-case letters and
	// digits, and releases it when t ends. Opening an id again is a restart.
	Open func(t *testing.T, hub string) sandbox.Runner

	// Base holds the image, runtime class and limits of every sandbox.
	Base sandbox.Spec

	// Guest is a command that hands its further arguments to guest.Main.
	Guest []string

	// Outside sets up servers beyond the sandboxes, until t ends.
	Outside func(t *testing.T) Outside

	// Forget, if set, removes an environment that would outlast the test.
	Forget func(digest string)

	// Lacks says why, for each thing that the runner cannot do. The checks
	// that need it are skipped with that reason, unless it is empty.
	Lacks map[Ability]string

	// Exit is for a runner that lacks Commands. It makes a sandbox end as its command would have.
	Exit func(runner sandbox.Runner, id string, code int, output string)
}

// An Ability is something that a runner may lack.
type Ability string

// The abilities.
const (
	Commands            Ability = "running commands"
	Callers             Ability = "telling which sandbox calls the gateway"
	OfflineHeadless     Ability = "denying the network to a headless sandbox"
	EgressRules         Ability = "enforcing an app's egress, and lists of hosts and networks"
	ReadOnlyEnvironment Ability = "keeping a sandbox from changing its environment"
)

var checks = []struct {
	name  string
	run   func(*testing.T, Target)
	needs []Ability
}{
	{"StartAndStop", testStartAndStop, nil},
	{"StopAtOnce", testStopAtOnce, nil},
	{"HubsAreApart", testHubsAreApart, nil},
	{"Watch", testWatch, nil},
	{"CommandExits", testCommandExits, nil},
	{"Adoption", testAdoption, nil},
	{"Dial", testDial, nil},
	{"Headless", testHeadless, nil},
	{"CommandMissing", testCommandMissing, []Ability{Commands}},
	{"Exec", testExec, []Ability{Commands}},
	{"Terminal", testTerminal, []Ability{Commands}},
	{"Inner", testInner, []Ability{Commands}},
	{"TextIsUnchanged", testTextIsUnchanged, []Ability{Commands}},
	{"Stats", testStats, []Ability{Commands}},
	{"OutputIsBounded", testOutputIsBounded, []Ability{Commands}},
	{"Environment", testEnvironment, []Ability{Commands}},
	{"GatewayAwaitsItsHub", testGatewayAwaitsItsHub, []Ability{Commands}},
	{"Network", testNetwork, []Ability{Commands}},
}

// Run checks every promise that [sandbox.Runner] makes.
func Run(t *testing.T, target Target) {
	for _, check := range checks {
		t.Run(check.name, func(t *testing.T) {
			target.need(t, check.needs...)
			check.run(t, target)
		})
	}
}

func (target Target) has(ability Ability) bool { return target.Lacks[ability] == "" }

// need is the suite's only way to skip.
func (target Target) need(t *testing.T, abilities ...Ability) {
	t.Helper()
	for _, ability := range abilities {
		if !target.has(ability) {
			t.Skipf("the runner has no way of %s: %s", ability, target.Lacks[ability])
		}
	}
}

// spec describes a new sandbox with no app.
func (target Target) spec(command ...string) sandbox.Spec {
	spec := target.Base
	spec.ID, spec.Owner, spec.Port, spec.Command = newID(), "conformance", 0, command
	spec.AddressEnv = map[string]string{"HOST": "{host}", "GATEWAY": "{gateway}", "ENVIRONMENT": "{environment}", "SCRATCH": "{temp}"}
	return spec
}

func (target Target) guest(args ...string) []string { return slices.Concat(target.Guest, args) }

const appPort = 8100

func (target Target) appSpec() sandbox.Spec {
	spec := target.spec(target.guest("listen", "{port}")...)
	spec.Port = appPort
	return spec
}
