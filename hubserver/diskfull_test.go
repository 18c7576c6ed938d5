package hubserver_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// fillDisk restarts the hub with a reserve that can never be filled.
func fillDisk(t *testing.T, h *hubtest.Hub) {
	t.Helper()
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip(err)
	}
	h.Stop()
	reserve := filepath.Join(h.DataDir, "reserve")
	if err := errors.Join(os.Remove(reserve), os.Symlink("/dev/full", reserve)); err != nil {
		t.Fatal(err)
	}
	h.Restart()
}

func TestARestartThatAFullDiskRefusesKeepsTheKernel(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		ada := h.User("ada")
		_ = attach(t, h, ada.Token).CloseNow()
		fillDisk(t, h)
		_, err := ada.RestartKernel(t.Context(), "a")
		expectRefusal(t, err, 507, "disk is full")
		expectRunning(t, h, 1)
	})
}

func TestAFullDiskIsNotBlamedOnThePackages(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		ada := h.User("ada")
		if _, err := ada.PutNotebook(t.Context(), "a", api.NotebookSpec{Packages: &[]string{"polars"}}); err != nil {
			t.Fatal(err)
		}
		fillDisk(t, h)
		_, err := ada.Execute(t.Context(), "a", "1", func(api.Output) {})
		expectRefusal(t, err, 507, "disk is full")
	})
}
