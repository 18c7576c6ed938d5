package fleet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/cloud"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	maxWorkspace  = 256 << 20
	workspaceTime = 2 * time.Minute
)

// restoreWorkspace reports whether the kernel has the files of the one before it.
func (s *Sandbox) restoreWorkspace() bool {
	name := s.Use().Workspace
	if name == "" {
		return true
	}
	archive, err := os.Open(s.fleet.Config.WorkspaceArchive(name))
	if errors.Is(err, fs.ErrNotExist) {
		return true
	} else if err == nil {
		defer archive.Close()
		ctx, cancel := context.WithTimeout(s.ctx, workspaceTime)
		defer cancel()
		err = s.Run(ctx, sandbox.Command{Args: []string{"tar", "-xmf", "-"}, Stdin: archive})
	}
	if err != nil && s.ctx.Err() == nil {
		s.beginStop(NeverReady.because(fmt.Sprintf("Its workspace could not be restored: %v.", err)))
	}
	return err == nil
}

// saveWorkspace leaves the last copy in place if it fails.
func (s *Sandbox) saveWorkspace() {
	status := s.Status()
	if status.Use.Workspace == "" || status.StartedAt.IsZero() || status.Reason.Cause == string(NotebookDeleted) {
		return
	}
	ctx, cancel := context.WithTimeout(s.fleet.ctx, workspaceTime)
	defer cancel()
	pack := sandbox.Command{Args: []string{"sh", "-c", "tar -cf - --exclude " + cloud.DuckDBSecret + " . || [ $? = 1 ]"}} // 1: a file changed meanwhile
	if err := s.Capture(ctx, pack, s.fleet.Config.WorkspaceArchive(status.Use.Workspace), maxWorkspace); err != nil {
		s.fleet.Log.Warn("could not keep a workspace", "notebook", status.Use.Notebook, "error", err)
	}
}
