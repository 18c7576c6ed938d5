package sandboxtest

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
)

func testExec(t *testing.T, target Target) {
	h := openHub(t, target, newID())
	spec := target.spec("sh", "-c", "id -u; pwd -P; echo ready; exec sleep 3600")
	spec.Env = map[string]string{"GREETING": "hello there"}
	id := h.run(t, spec)
	userAndFolder := h.awaitOutput(t, id, "ready\n")

	for _, test := range []struct {
		name, script string
		want         result
	}{
		{"streams and exit code", "echo out; echo err >&2; exit 42", result{42, "out\n", "err\n"}},
		{"signal", "kill -9 $$", result{code: 128 + 9}},
		{"no stdin is EOF", "cat", result{}},
		{"no TTY", "[ -t 0 ] || [ -t 1 ]", result{code: 1}},
		{"environment", `echo "$GREETING"`, result{stdout: "hello there\n"}},
		{"user and folder", "id -u; pwd -P; echo ready", result{stdout: userAndFolder}},
		{"HOME is the working folder", `echo here >file && cat "$HOME/file"`, result{stdout: "here\n"}},
		{"files there can be run", `printf '#!/bin/sh\necho ran' >run && chmod +x run && ./run`, result{stdout: "ran\n"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := h.sh(t, id, test.script); got != test.want {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}

	t.Run("binary stdin up to EOF", func(t *testing.T) {
		data := make([]byte, 1<<20)
		rand.Read(data)
		if got := h.exec(t, id, strings.NewReader(string(data)), "cat"); got != (result{stdout: string(data)}) {
			t.Errorf("cat gave code %d and %d bytes that are not the %d sent", got.code, len(got.stdout), len(data))
		}
	})
	t.Run("exit while stdin is open", func(t *testing.T) {
		stdin, typing := io.Pipe()
		defer typing.Close()
		if got := h.exec(t, id, stdin, "sh", "-c", "exit 5"); got.code != 5 {
			t.Errorf("got %+v, want code 5", got)
		}
	})
	t.Run("nil streams", func(t *testing.T) {
		code, err := h.Exec(patiently(t), id, sandbox.Command{Args: []string{"sh", "-c", "echo out; echo err >&2; exit 6"}})
		if code != 6 || err != nil {
			t.Errorf("got %d, %v; want code 6", code, err)
		}
	})
	t.Run("missing command", func(t *testing.T) {
		code, err := h.Exec(patiently(t), id, sandbox.Command{Args: []string{"sandhub-no-such-command"}})
		if (code == 0 && err == nil) || errors.Is(err, sandbox.ErrNotRunning) {
			t.Errorf("got %d, %v; want the command to fail", code, err)
		}
	})
	t.Run("cancel", func(t *testing.T) { h.testCancel(t, id, nil) })
	t.Run("Stop ends it", func(t *testing.T) {
		s := h.interact(t, id, nil, "echo ready; exec sleep 3600")
		s.awaitText(t, "ready")
		h.stop(t, id)
		if code, err := s.wait(t); code == 0 && err == nil {
			t.Error("an interrupted command succeeded")
		}
	})
}

func (h hub) testCancel(t *testing.T, id string, terminal *sandbox.Terminal) {
	s := h.interact(t, id, terminal, "echo ready; exec sleep 3600")
	s.awaitText(t, "ready")
	s.cancel()
	if _, err := s.wait(t); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
	if got := h.sh(t, id, "echo alive"); got.stdout != "alive\n" {
		t.Errorf("cancelling a command harmed the sandbox: %+v", got)
	}
}
