package sandboxtest

import (
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
)

func testStartAndStop(t *testing.T, target Target) {
	h := openHub(t, target, newID())
	h.wantList(t)
	h.stop(t, newID())
	h.wantGone(t, newID())

	spec := target.spec()
	id, other := h.run(t, spec), h.run(t, target.spec())
	h.sh(t, id, "echo first >mark")
	spec.Command = []string{"sh", "-c", "exit 1"}
	h.start(t, spec)
	h.wantList(t, id, other)
	if got := h.sh(t, id, "cat mark"); h.runsCommands() && got.stdout != "first\n" {
		t.Errorf("a second Start replaced the sandbox: %+v", got)
	}
	if got := h.sh(t, other, "cat mark"); h.runsCommands() && got.code == 0 {
		t.Error("two sandboxes share a working folder")
	}

	h.stop(t, id)
	h.stop(t, id)
	h.wantList(t, other)
	h.wantGone(t, id)
}

func testStopAtOnce(t *testing.T, target Target) {
	h := openHub(t, target, newID())
	spec := target.spec()
	h.start(t, spec)
	h.wantList(t, spec.ID)
	h.stop(t, spec.ID)
	h.wantList(t)
}

func testHubsAreApart(t *testing.T, target Target) {
	// One id is a prefix of the other, to catch a runner that lists by prefix.
	name := newID()
	ours, theirs := openHub(t, target, name), openHub(t, target, name+"2")
	foreign := theirs.run(t, target.spec())
	own := ours.run(t, target.spec())

	ours.wantList(t, own)
	if status, seen := ours.status(foreign); seen {
		t.Errorf("Watch reported another hub's sandbox: %+v", status)
	}
	ours.wantGone(t, foreign)
	ours.stop(t, foreign)
	theirs.wantList(t, foreign)
	if got := theirs.sh(t, foreign, "echo alive"); theirs.runsCommands() && got.stdout != "alive\n" {
		t.Errorf("after another hub's Stop: %+v", got)
	}
}

// exitOnCue runs until the file "cue" is in its working folder.
const exitOnCue = "until [ -e cue ]; do sleep 0.05; done; echo farewell; exit 7"

func (h hub) cueExit(t *testing.T, id string) {
	t.Helper()
	// The sandbox may end before this command does, so Exec may fail.
	_, _ = h.Exec(patiently(t), id, sandbox.Command{Args: []string{"sh", "-c", ": >cue"}})
	h.playExit(id, 7, "farewell\n")
	wantExit(t, h.await(t, id, sandbox.Ended), 7, "farewell\n")
}

func wantExit(t *testing.T, status sandbox.Status, code int, outputs ...string) {
	t.Helper()
	failure := status.Failure
	if failure.Cause != sandbox.Exited || failure.ExitCode != code || failure.Detail == "" {
		t.Errorf("got %#v, want an exit with code %d and a detail", failure, code)
	}
	for _, output := range outputs {
		if !strings.Contains(failure.Output, output) {
			t.Errorf("the output %q lacks %q", failure.Output, output)
		}
	}
}

func testWatch(t *testing.T, target Target) {
	h := openHub(t, target, newID())
	id := h.run(t, target.spec("sh", "-c", exitOnCue))

	late := watch(t, h.Runner)
	if status := late.await(t, id, sandbox.Running); status.Node == "" {
		t.Error("a running sandbox names no node")
	}
	h.cueExit(t, id)
	late.await(t, id, sandbox.Ended)
	wantExit(t, watch(t, h.Runner).await(t, id, sandbox.Ended), 7, "farewell\n")
}

func testCommandExits(t *testing.T, target Target) {
	h := openHub(t, target, newID())
	for script, code := range map[string]int{"exit 0": 0, "exit 3": 3} {
		spec := target.spec("sh", "-c", "echo to stdout; echo to stderr >&2; "+script)
		h.stopAfter(t, spec.ID)
		h.start(t, spec)
		h.playExit(spec.ID, code, "to stdout\nto stderr\n")
		wantExit(t, h.await(t, spec.ID, sandbox.Ended), code, "to stdout\n", "to stderr\n")
		h.wantNotRunning(t, spec.ID)
		if output, err := h.Output(patiently(t), spec.ID); err != nil || !strings.Contains(string(output), "to stdout\n") {
			t.Errorf("after the end, Output = %q, %v", output, err)
		}
		h.wantList(t, spec.ID)
		h.stop(t, spec.ID)
		h.wantList(t)
	}
}

func testCommandMissing(t *testing.T, target Target) {
	const command = "sandhub-no-such-command"
	h := openHub(t, target, newID())
	spec := target.spec(command)
	h.stopAfter(t, spec.ID)

	failure := h.failedStart(t, spec)
	// Behind an init process, a missing command shows as the init's exit.
	initExited := failure.Cause == sandbox.Exited && failure.ExitCode == 127
	if failure.Cause != sandbox.StartFailed && !initExited {
		t.Errorf("got %#v, want a failed start", failure)
	}
	if !strings.Contains(failure.Detail+failure.Output, command) {
		t.Errorf("%#v does not name the command", failure)
	}
	h.stop(t, spec.ID)
	h.wantList(t)
}

func testAdoption(t *testing.T, target Target) {
	name := newID()
	app := target.appSpec()
	app.Env = map[string]string{"KEPT": "across restarts"}
	living := target.spec("sh", "-c", "echo before; "+exitOnCue)
	ended := target.spec("sh", "-c", "echo gone; exit 4")
	specs := []sandbox.Spec{app, living, ended}

	started := t.Run("first hub", func(t *testing.T) {
		h := openHub(t, target, name)
		for _, spec := range specs {
			h.start(t, spec)
		}
		h.await(t, app.ID, sandbox.Running)
		h.await(t, living.ID, sandbox.Running)
		h.playExit(ended.ID, 4, "gone\n")
		h.await(t, ended.ID, sandbox.Ended)
	})
	h := openHub(t, target, name)
	for _, spec := range specs {
		h.stopAfter(t, spec.ID)
	}
	if !started {
		return
	}

	h.wantList(t, app.ID, living.ID, ended.ID)
	wantExit(t, h.await(t, ended.ID, sandbox.Ended), 4, "gone\n")

	h.await(t, app.ID, sandbox.Running)
	h.start(t, app)
	h.awaitApp(t, app.ID)
	if got := h.sh(t, app.ID, `echo "$KEPT"`); h.runsCommands() && got.stdout != "across restarts\n" {
		t.Errorf("the environment was lost: %+v", got)
	}

	h.await(t, living.ID, sandbox.Running)
	if h.runsCommands() {
		h.awaitOutput(t, living.ID, "before\n")
	}
	h.cueExit(t, living.ID)

	h.stop(t, app.ID)
	h.wantList(t, living.ID, ended.ID)
	h.wantGone(t, app.ID)
}
