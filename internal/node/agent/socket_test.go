package agent

import (
	"os"
	"path/filepath"
	"testing"
)

func TestSocketIsPrivateAndTakesNothingOver(t *testing.T) {
	t.Chdir(t.TempDir()) // a socket's path must be short
	path := filepath.Join("run", "node.sock")
	first, err := listen(t.Context(), path, "")
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the socket is %v (%v), want mode 0600", info, err)
	}
	if _, err := listen(t.Context(), path, ""); err == nil {
		t.Error("a second agent took the socket of a live one")
	}
	_ = first.Close()
	second, err := listen(t.Context(), path, "")
	if err != nil {
		t.Fatalf("after the first agent left: %v", err)
	}
	_ = second.Close()

	if err := os.WriteFile("file", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := listen(t.Context(), "file", ""); err == nil {
		t.Error("the agent replaced a file")
	}
}
