package process

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
)

func alive(t *testing.T, pid string) bool {
	t.Helper()
	number, err := strconv.Atoi(pid)
	must(t, err)
	table, err := processTable()
	must(t, err)
	return slices.ContainsFunc(table, func(p proc) bool { return p.pid == number })
}

func TestStopKillsEveryProcess(t *testing.T) {
	dir := t.TempDir()
	r := open(t, dir)
	start(t, r, script("box", `trap '' TERM HUP; env -i sleep 600 & echo $$ $! >new; mv new pids; wait`))
	start(t, r, script("neighbour", "echo $$ >new; mv new pids; exec sleep 600"))
	const readPids = "until [ -e pids ]; do sleep 0.01; done; cat pids"
	pids := sh(t, r, "box", readPids, nil)
	if runtime.GOOS == "linux" { // macOS may hide the mark of Apple's sleep
		pids += sh(t, r, "box", "setsid sleep 600 & echo $!", nil)
		pids += sh(t, r, "box", "trap '' HUP; set -m; sleep 600 & echo $!", &sandbox.Terminal{})
	}
	neighbour := strings.TrimSpace(sh(t, r, "neighbour", readPids, nil))
	for pid := range strings.FieldsSeq(pids) {
		if !alive(t, pid) {
			t.Fatalf("process %s of %q ended before the Stop", pid, pids)
		}
	}

	must(t, r.Close())
	must(t, open(t, dir).Stop(t.Context(), "box"))
	for pid := range strings.FieldsSeq(pids) {
		if alive(t, pid) {
			t.Errorf("process %s of %q survived", pid, pids)
		}
	}
	if !alive(t, neighbour) {
		t.Error("another sandbox was killed")
	}
}

func TestExitTakesChildrenAlong(t *testing.T) {
	r := open(t, t.TempDir())
	start(t, r, script("box", "sleep 600 & echo $!"))
	if alive(t, strings.TrimSpace(awaitEnd(t, r, "box").Output)) {
		t.Error("a child outlived the sandbox's command")
	}
}

func TestStopRemovesReadOnlyFoldersAndFollowsNoLink(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	must(t, os.Mkdir(outside, 0o500))
	r := open(t, t.TempDir())
	f := start(t, r, sandbox.Spec{ID: "box", Env: map[string]string{"OUTSIDE": outside}})
	sh(t, r, "box", `mkdir -p a/b && : >a/b/file && ln -s "$OUTSIDE" a/link && chmod 0 a/b && chmod 500 a .`, nil)

	must(t, r.Stop(t.Context(), "box"))
	if _, err := os.Stat(string(f)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder remains: %v", err)
	}
	if info, err := os.Stat(outside); err != nil || info.Mode().Perm() != 0o500 {
		t.Errorf("a linked folder was touched: %v, %v", info, err)
	}
}
