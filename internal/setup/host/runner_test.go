package host

import (
	"errors"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/setup/hostspec"
)

const onDockerConfig = "url = \"http://lab.test\"\nrunner \"Docker\" { runtime_class = \"gvisor\" }"

func TestTheDockerRunnerIsSetUpWithNoNomad(t *testing.T) {
	m, err := completed(onDockerConfig)
	if err != nil {
		t.Fatal(err)
	}
	files, err := m.sandhubFiles()
	if err != nil || m.config.Node.SocketGroup != hubUser {
		t.Fatalf("got %v, and %s", err, m.file)
	}
	for _, f := range files {
		if strings.Contains(strings.ToLower(string(f.content)), "nomad") {
			t.Errorf("%s names Nomad:\n%s", f.path, f.content)
		}
	}
	for _, s := range m.steps(nil) {
		if strings.Contains(strings.ToLower(s.name), "nomad") && !strings.HasPrefix(s.name, "remove ") && !strings.HasPrefix(s.name, "end ") {
			t.Errorf("set-up would %s", s.name)
		}
	}
	if ports := m.addresses()[nomadUnit]; ports != nil {
		t.Errorf("set-up needs %s", ports)
	}
}

func TestTheDockerRunnerTakesNoFurtherNode(t *testing.T) {
	hub, node := &machine{}, &machine{invited: &invitation{Name: "second"}}
	hub.spec.Nodes = []string{"second"}
	for _, m := range []*machine{hub, node} {
		m.spec.Config = onDockerConfig
		if err := m.completeConfig(); !errors.Is(err, hostspec.ErrOneMachine) {
			t.Errorf("got %v", err)
		}
	}
}
