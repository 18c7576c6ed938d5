package host

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// onlyPrograms leaves nothing to run but these scripts, and returns their folder.
func onlyPrograms(t *testing.T, scripts map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	before := programDirs
	programDirs = []string{dir}
	t.Cleanup(func() { programDirs = before })
	for name, script := range scripts {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// After Debian's su, $PATH has no sbin.
func TestAProgramIsRunThoughThePathLacksIt(t *testing.T) {
	onlyPrograms(t, map[string]string{"in-sbin": "echo ran"})
	t.Setenv("PATH", t.TempDir())
	if out, err := run(t.Context(), "in-sbin"); out != "ran" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestAptWaitsForALockAndForNothingElse(t *testing.T) {
	dir := onlyPrograms(t, map[string]string{
		"dpkg":    "exit 2",
		"apt-get": `[ -e "$0.log" ] || { : >"$0.log"; echo "E: Could not get lock" >&2; exit 100; }; echo "$*" >>"$0.log"`,
	})
	err := aptInstall(t.Context(), "zstd")
	if log, _ := os.ReadFile(dir + "/apt-get.log"); err != nil || !strings.HasSuffix(string(log), " zstd\n") {
		t.Errorf("got %v, after %s", err, log)
	}
	onlyPrograms(t, map[string]string{"apt-get": `echo "E: no Release file" >&2; exit 100`})
	if err := aptInstall(t.Context(), "zstd"); err == nil || !strings.Contains(err.Error(), "no Release file") {
		t.Errorf("got %v", err)
	}
}
