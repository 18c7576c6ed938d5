package host

import (
	"strings"
	"testing"
)

func TestAStoppedDockerIsNotTakenForAnEmptyOne(t *testing.T) {
	onlyPrograms(t, map[string]string{"docker": "exit 1", "findmnt": "echo zfs rw"})
	var m machine
	if err := m.checkNothingIsHidden(t.Context()); m.storageSuits(t.Context()) || err == nil || !strings.Contains(err.Error(), "Start it") {
		t.Errorf("on a new machine: %v", err)
	}
	m.record.Started = map[string]string{"docker.service": "digest"}
	if !m.storageSuits(t.Context()) {
		t.Error("a repair would replace the storage that set-up had accepted")
	}
}
