package host

import (
	"testing"

	"github.com/sandhub/sandhub/internal/setup/doctor"
)

func TestOnlyTheHubsOwnMachineFailsItsSetUp(t *testing.T) {
	m, err := completed(`url = "http://lab.test"`)
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		result       doctor.Result
		nodesMissing bool
		want         bool
	}{
		"its own node":                {doctor.Result{Check: "limits", Node: "hub"}, true, false},
		"another node":                {doctor.Result{Check: "limits", Node: "second"}, false, true},
		"no list of nodes":            {doctor.Result{Check: "node"}, true, false},
		"room, with every node":       {doctor.Result{Check: doctor.CapacityCheck}, false, false},
		"room, while a node is lost ": {doctor.Result{Check: doctor.CapacityCheck}, true, true},
	} {
		if got := m.liesElsewhere(test.result, test.nodesMissing); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if m, err = completed(onDockerConfig); err != nil || m.liesElsewhere(doctor.Result{Check: "limits", Node: "its-host-name"}, false) {
		t.Errorf("the one node of runner \"docker\" is taken for another machine: %v", err)
	}
}
