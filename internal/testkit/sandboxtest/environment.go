package sandboxtest

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// newEnvironment packs one program, which prints text.
func (target Target) newEnvironment(t *testing.T, text string) *sandbox.Environment {
	program := "#!/bin/sh\necho " + text + " # " + newID() // so that no node has it yet
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	errFolder := files.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "bin", Mode: 0o755})
	errHeader := files.WriteHeader(&tar.Header{Name: "bin/tool", Mode: 0o755, Size: int64(len(program))})
	_, errBody := files.Write([]byte(program))
	errClose := files.Close()
	env := &sandbox.Environment{Digest: fmt.Sprintf("%x", sha256.Sum256(archive.Bytes())), Archive: filepath.Join(t.TempDir(), "environment.tar")}
	if err := errors.Join(errFolder, errHeader, errBody, errClose, os.WriteFile(env.Archive, archive.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	if target.Forget != nil {
		t.Cleanup(func() { target.Forget(env.Digest) })
	}
	return env
}

func testEnvironment(t *testing.T, target Target) {
	h := openHub(t, target, newID())
	with := func(env *sandbox.Environment) sandbox.Spec {
		spec := target.spec()
		spec.Headless, spec.Environment = true, env
		return spec
	}
	wantTool := func(t *testing.T, id, text string) {
		t.Helper()
		if got := h.sh(t, id, `"$ENVIRONMENT/bin/tool"`); got.stdout != text+"\n" {
			t.Errorf("got %+v, want %q", got, text)
		}
	}
	one, another, lost := target.newEnvironment(t, "one"), target.newEnvironment(t, "another"), target.newEnvironment(t, "lost")
	id := h.run(t, with(one))
	wantTool(t, h.run(t, with(another)), "another")
	wantTool(t, id, "one")

	if err := errors.Join(os.Remove(one.Archive), os.Remove(lost.Archive)); err != nil {
		t.Fatal(err)
	}
	t.Run("the archive is needed once", func(t *testing.T) { wantTool(t, h.run(t, with(one)), "one") })
	t.Run("no start without it", func(t *testing.T) {
		spec := with(lost)
		h.stopAfter(t, spec.ID)
		if failure := h.failedStart(t, spec); failure.Cause != sandbox.StartFailed {
			t.Errorf("got %#v, want a failed start", failure)
		}
	})
	t.Run("read-only", func(t *testing.T) {
		target.need(t, ReadOnlyEnvironment)
		const change = `cd "$0" && { touch new || chmod u+w tool || rm -f tool; }`
		if got := h.sh(t, id, `cp -R "$ENVIRONMENT/bin" "$SCRATCH/copy" && sh -c '`+change+`' "$SCRATCH/copy"`); got.code != 0 {
			t.Errorf("a copy cannot be changed either: %+v", got)
		}
		if got := h.sh(t, id, `sh -c '`+change+`' "$ENVIRONMENT/bin"`); got.code == 0 {
			t.Error("a sandbox changed its environment")
		}
	})
}
