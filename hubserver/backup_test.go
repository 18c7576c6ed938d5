package hubserver_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sandhub/sandhub/hubserver"
	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func TestABackupOfALiveHubRestores(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		define(t, h, api.ProfileSpec{}, api.WorkshopSpec{})
		before := h.Join()
		id := before.Await().Body
		live, file := &config.Config{DataDir: h.DataDir}, filepath.Join(t.TempDir(), "backup.db")
		if err := hubserver.Backup(live, file); err != nil {
			t.Fatal(err)
		}
		if info, _ := os.Stat(file); info.Mode().Perm() != 0o600 {
			t.Errorf("the backup's mode is %v", info.Mode())
		}
		after := h.Join()
		if hubserver.Backup(live, file) == nil || hubserver.Restore(live, file) == nil {
			t.Error("something was overwritten")
		}

		h.Stop()
		h.DataDir = filepath.Join(t.TempDir(), "new")
		if hubserver.Restore(&config.Config{DataDir: h.DataDir}, "backup_test.go") == nil {
			t.Error("what is no database was restored")
		}
		if err := hubserver.Restore(&config.Config{DataDir: h.DataDir}, file); err != nil {
			t.Fatal(err)
		}
		h.Restart()
		before.Open(before.Prefix).Expect(t, 200, id)
		after.Do("GET", after.Prefix, "").Expect(t, 401)
		expectRunning(t, h, 1)
		h.Join()
	})
}

func TestARestoreHandsOutNoSandboxASecondTime(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		define(t, h, pooled(1), api.WorkshopSpec{})
		expectMembers(t, h, 1)
		file := filepath.Join(t.TempDir(), "backup.db")
		if err := hubserver.Backup(&config.Config{DataDir: h.DataDir}, file); err != nil {
			t.Fatal(err)
		}
		used := h.Join().Await().Body

		h.Stop()
		h.DataDir = t.TempDir()
		if err := hubserver.Restore(&config.Config{DataDir: h.DataDir}, file); err != nil {
			t.Fatal(err)
		}
		h.Restart()
		if h.Join().Await().Body == used {
			t.Error("a newcomer got somebody else's sandbox")
		}
		expectMembers(t, h, 1)
		expectRunning(t, h, 2)
	})
}
