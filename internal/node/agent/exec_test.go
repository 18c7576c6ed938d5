package agent

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A new Docker takes a first size, but Kata and gVisor ignore it.
func TestATerminalIsSizedFromInsideWhateverDockersVersion(t *testing.T) {
	var created struct{ Cmd []string }
	docker := fakeDocker(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewDecoder(r.Body).Decode(&created)
		w.WriteHeader(http.StatusConflict)
	}))
	_, _ = startExecution(t.Context(), docker, details{id: "c1"},
		nodeapi.ExecRequest{Args: []string{"echo", "ran"}, Terminal: &sandbox.Size{Cols: 100, Rows: 30}})

	for size, want := range map[string]string{"0 0": "rows 30 cols 100\nran\n", "43 132": "ran\n"} {
		stty := writeUnder(t, t.TempDir(), "stty", "#!/bin/sh\n[ $1 != size ] || set -- "+size+"; echo $*")
		cmd := exec.Command(created.Cmd[0], created.Cmd[1:]...)
		cmd.Env = []string{"PATH=" + filepath.Dir(stty) + ":" + os.Getenv("PATH")}
		if got, err := cmd.Output(); string(got) != want {
			t.Errorf("on a terminal of %s: got %q, %v", size, got, err)
		}
	}
}
