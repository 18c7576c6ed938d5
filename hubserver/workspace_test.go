package hubserver_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// A workbench is a notebook with a workspace, whose last copy holds the file "old".
type workbench struct {
	*folders
	t   *testing.T
	hub *hubtest.Hub
}

func onWorkbench(t *testing.T, test func(*testing.T, workbench)) {
	synctest.Test(t, func(t *testing.T) {
		w := workbench{folders: newFolders(t), t: t}
		w.hub = hubtest.Start(t, hubtest.Options{Runner: w.folders})
		_, err := w.hub.API.PutNotebook(t.Context(), "a", api.NotebookSpec{Workspace: new(true)})
		must(t, err)
		w.start()
		w.sh(t, "echo 1 >old")
		w.stop()
		w.start()
		test(t, w)
	})
}

func (w workbench) start() {
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Second)
	defer cancel()
	_, _ = w.hub.API.RestartKernel(ctx, "a") // it never answers
}

func (w workbench) stop() api.Notebook {
	w.t.Helper()
	n, err := w.hub.API.StopKernel(w.t.Context(), "a")
	must(w.t, err)
	synctest.Wait()
	return n
}

func (w workbench) notebook() api.Notebook {
	w.t.Helper()
	n, err := w.hub.API.Notebook(w.t.Context(), "a")
	must(w.t, err)
	return n
}

func expectUnsaved(t *testing.T, n api.Notebook, words string) {
	t.Helper()
	if c := n.Copy; c == nil || c.Saving || (words == "") != (c.Unsaved == "") || !strings.Contains(c.Unsaved, words) {
		t.Errorf("got %+v, want it to say %q", c, words)
	}
}

func TestAWorkspaceIsReplacedOnlyByAWholeCopy(t *testing.T) {
	const lastStands, bothKept = "[ -e old ]; [ ! -e new ]", "[ -e old ]; [ -e new ]"
	for name, c := range map[string]struct{ tar, before, after, told string }{
		"busybox's tar":     {tar: `case "$*" in *--*) echo "unrecognized option" >&2; exit 1; esac; exec $real "$@"`, after: bothKept},
		"unreadable files":  {before: "mkdir d; echo 3 >d/f; chmod 0 d/f d new", after: bothKept + `; [ "$(cat new d/f | xargs)" = "2 3" ]`},
		"a file is too big": {before: "dd of=big bs=1048576 seek=9000 count=0 2>/dev/null; ln big twin", after: bothKept + "; [ ! -e big ]", told: "big: "},
		"tar complains":     {tar: `$real "$@"; echo "./x: Input/output error" >&2; exit 2`, after: bothKept, told: "./x: Input/output error"},
		"tar says nothing":  {tar: "exit 1", after: lastStands, told: "last copy"},
		"tar finds nothing": {tar: "head -c 10240 /dev/zero; exit 2", after: lastStands, told: "last copy"},
		"tar breaks off":    {tar: `$real -cf - new | head -c 1024`, after: lastStands, told: "last copy"},
		"all is deleted":    {before: "rm old new", after: "[ ! -e old ]"},
		"a storage key": {
			before: "mkdir -p .duckdb/stored_secrets; cd .duckdb/stored_secrets; touch sandhub.duckdb_secret own.duckdb_secret",
			after:  `[ "$(ls .duckdb/stored_secrets)" = own.duckdb_secret ]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			onWorkbench(t, func(t *testing.T, w workbench) {
				w.sh(t, "echo 2 >new\n"+c.before)
				if c.tar != "" {
					w.replaceTar(t, c.tar)
				}
				expectUnsaved(t, w.stop(), c.told)
				w.hub.Restart()
				expectUnsaved(t, w.notebook(), c.told)
				w.replaceTar(t, `exec $real "$@"`)
				w.start()
				w.sh(t, c.after)
			})
		})
	}
}

func TestAWorkspaceNeedsNoTarAndOpensACopyThatTarMade(t *testing.T) {
	onWorkbench(t, func(t *testing.T, w workbench) {
		w.stop()
		w.withInner(t)
		w.start()
		w.sh(t, "[ -e old ]; mkdir d; echo 3 >d/f; ln -s d/f link; chmod 0 d/f d; dd of=big bs=1048576 seek=9000 count=0 2>/dev/null")
		expectUnsaved(t, w.stop(), "big: larger than")
		w.start()
		w.sh(t, "ls -d d link old >/dev/null; [ ! -e big ]")
		expectUnsaved(t, w.stop(), "")
	})
}

func TestAWorkspaceWaitsForItsNodeThroughARestartOfTheHub(t *testing.T) {
	onWorkbench(t, func(t *testing.T, w workbench) {
		w.withInner(t)
		w.sh(t, "touch new")
		w.away.Store(true)
		if n := w.stop(); !n.Copy.Saving {
			t.Errorf("the stop answered %+v before the files were safe", n.Copy)
		}
		w.hub.Restart()
		time.Sleep(5 * time.Minute)
		w.away.Store(false)
		time.Sleep(time.Minute)
		expectUnsaved(t, w.notebook(), "")

		w.away.Store(true)
		w.start()
		time.Sleep(time.Minute)
		w.away.Store(false)
		time.Sleep(time.Minute)
		w.sh(t, "[ -e old ]; [ -e new ]")
	})
}

func TestTheOwnerIsToldOfFilesThatCouldNotBeReached(t *testing.T) {
	onWorkbench(t, func(t *testing.T, w workbench) {
		saved := *w.notebook().Copy.SavedAt
		w.away.Store(true)
		w.stop()
		time.Sleep(11 * time.Minute)
		expectUnsaved(t, w.notebook(), errAway.Error())

		w.away.Store(false)
		w.start()
		w.sh(t, "[ -e old ]")
		w.End(w.Specs()[0].ID, sandbox.Failure{Cause: sandbox.OutOfMemory})
		synctest.Wait()
		n := w.notebook()
		if expectUnsaved(t, n, "had ended"); !n.Copy.SavedAt.Equal(saved) {
			t.Errorf("the copy of %v is said to be of %v", saved, n.Copy.SavedAt)
		}
	})
}

func TestANotebookStartsThoughAnEarlierReleaseDamagedItsCopy(t *testing.T) {
	for size, left := range map[int64]string{0: "[ ! -e old ]", 1024 + 100: "[ -e old ]"} {
		onWorkbench(t, func(t *testing.T, w workbench) {
			w.stop()
			archives, _ := filepath.Glob(w.hub.DataDir + "/workspaces/*.tar")
			must(t, os.Truncate(archives[0], size))
			w.start()
			w.sh(t, left)
			expectUnsaved(t, w.notebook(), "damaged")
		})
	}
}
