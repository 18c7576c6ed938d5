// Package sandboxtest is the conformance suite for [sandbox.Runner].
package sandboxtest

import (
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

	// App is a command that answers HTTP on {port}, with any status.
	App []string

	// Exit is set by a runner that runs no commands, and makes a sandbox end as
	// its command would have. What only a command can show is then not checked.
	Exit func(runner sandbox.Runner, id string, code int, output string)
}

type check struct {
	name string
	run  func(*testing.T, Target)
}

// Run checks every promise that [sandbox.Runner] makes.
func Run(t *testing.T, target Target) {
	checks := []check{
		{"StartAndStop", testStartAndStop},
		{"StopAtOnce", testStopAtOnce},
		{"HubsAreApart", testHubsAreApart},
		{"Watch", testWatch},
		{"CommandExits", testCommandExits},
		{"Adoption", testAdoption},
		{"Dial", testDial},
	}
	if target.Exit == nil {
		checks = append(checks, []check{
			{"CommandMissing", testCommandMissing},
			{"Exec", testExec},
			{"Terminal", testTerminal},
			{"TextIsUnchanged", testTextIsUnchanged},
			{"Stats", testStats},
			{"OutputIsBounded", testOutputIsBounded},
		}...)
	}
	for _, check := range checks {
		t.Run(check.name, func(t *testing.T) { check.run(t, target) })
	}
}

// spec describes a new sandbox with no app.
func (target Target) spec(command ...string) sandbox.Spec {
	spec := target.Base
	spec.ID, spec.Owner, spec.Port, spec.Command = newID(), "conformance", 0, command
	return spec
}

const appPort = 8100

func (target Target) appSpec() sandbox.Spec {
	spec := target.spec(target.App...)
	spec.Port = appPort
	return spec
}
