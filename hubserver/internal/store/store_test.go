package store

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
)

func TestOneHubAtATimeAndNeverAnOlderOne(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd ?#% name")
	s, err := Open(dir, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir, slog.Default()); !strings.Contains(fmt.Sprint(err), "another hub") {
		t.Errorf("a second hub got %v", err)
	}
	if err := s.exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)`); err != nil {
		t.Fatal(err)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir, slog.Default()); !strings.Contains(fmt.Sprint(err), "a newer sandhub") {
		t.Errorf("an older hub got %v", err)
	}
}
