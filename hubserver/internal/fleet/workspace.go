package fleet

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"syscall"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const (
	maxWorkspace  = 256 << 20
	workspaceTime = 2 * time.Minute // for one try
)

// Workspace tells how a workspace's last save went. Only its name is set if there has been none.
func (f *Fleet) Workspace(name string) store.Workspace {
	f.mu.RLock()
	defer f.mu.RUnlock()
	w := f.workspaces[name]
	w.Name = name
	return w
}

// DeleteWorkspace deletes the copy of a workspace that no sandbox has.
func (f *Fleet) DeleteWorkspace(name string) error {
	if err := os.Remove(f.Config.WorkspaceArchive(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f.mu.Lock()
	delete(f.workspaces, name)
	f.mu.Unlock()
	return f.Store.DeleteWorkspace(name)
}

func (s *Sandbox) noteWorkspace(w store.Workspace) {
	f := s.fleet
	if w.Unsaved != "" {
		f.metrics.unsaved.Inc()
		f.Log.Warn("a workspace lacks files", "notebook", s.Use().Notebook, "why", w.Unsaved)
	}
	f.mu.Lock()
	f.workspaces[w.Name] = w
	f.mu.Unlock()
	if err := f.Store.PutWorkspace(w); err != nil {
		f.Log.Error("could not record the save of a workspace", "notebook", s.Use().Notebook, "error", err)
	}
}

// restoreWorkspace reports whether the kernel has the files of the one before it.
// One that has not must not run, or its own would replace them.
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
		err = s.unpack(archive)
	}
	if errors.Is(err, errNotWhole) {
		w := s.fleet.Workspace(name)
		w.Unsaved = "The hub's copy of the workspace was damaged. What could be read of it has been restored."
		s.noteWorkspace(w)
		return true
	}
	if err != nil && s.ctx.Err() == nil {
		s.beginStop(NeverReady.because(fmt.Sprintf("Its workspace could not be restored, and is kept as it was: %v.", err)))
	}
	return err == nil
}

// unpack returns errNotWhole for an archive of which it has unpacked as much as there is.
func (s *Sandbox) unpack(archive *os.File) error {
	content := func() io.Reader { return io.NewSectionReader(archive, 0, math.MaxInt64) }
	damage := readArchive(bufio.NewReader(content()), math.MaxInt64, func(*tar.Header, io.Reader) error { return nil })
	if damage != nil && !errors.Is(damage, errNotWhole) {
		return damage
	}
	ctx, cancel := context.WithTimeout(s.ctx, nodePatience)
	defer cancel()
	err := s.retryWhilePresent(ctx, "restore a workspace", isSandboxsDoing, func() error {
		ctx, cancel := context.WithTimeout(ctx, workspaceTime)
		defer cancel()
		if err := s.Inner().Unpack(ctx, "", content()); !errors.Is(err, ErrNoInner) {
			return err
		}
		return s.Run(ctx, sandbox.Command{Args: []string{"tar", "-xmf", "-"}, Stdin: content()})
	})
	if damage != nil && (err == nil || isSandboxsDoing(err)) {
		return damage
	}
	return err
}

// saveWorkspace leaves the last copy in place unless it has a whole new one. If the hub
// stops first, the next one tries again.
func (s *Sandbox) saveWorkspace() {
	f, status := s.fleet, s.Status()
	w := f.Workspace(status.Use.Workspace)
	if w.Name == "" || w.Sandbox == s.ID || status.StartedAt.IsZero() || status.Reason.Cause == string(NotebookDeleted) {
		return
	}
	ctx, cancel := context.WithTimeout(f.ctx, nodePatience)
	defer cancel()
	var lacking string
	err := s.retryWhilePresent(ctx, "save a workspace", isSandboxsDoing, func() error {
		ctx, cancel := context.WithTimeout(ctx, workspaceTime)
		defer cancel()
		return replaceFile(f.Config.WorkspaceArchive(w.Name), func(file io.Writer) (err error) {
			buffer := bufio.NewWriterSize(file, 64<<10)
			archive := tar.NewWriter(buffer)
			if lacking, err = s.Pack(ctx, Packing{Most: maxWorkspace, Final: true}, archive); err != nil {
				return err
			}
			return errors.Join(archive.Close(), buffer.Flush())
		})
	})
	const lastStands = "The last kernel's files were not saved, so the workspace is as its last copy has it: "
	switch w.Sandbox, w.Unsaved = s.ID, ""; {
	case err == nil:
		if w.SavedAt = time.Now().UTC(); lacking != "" {
			w.Unsaved = "Some of the last kernel's files were not saved, or were changing:\n" + lacking
		}
	case f.ctx.Err() != nil:
		return
	case errors.Is(err, sandbox.ErrNotRunning):
		w.Unsaved = lastStands + "the kernel had ended. " + status.Reason.Detail
	case errors.Is(err, syscall.ENOSPC):
		w.Unsaved = lastStands + "the hub's disk is full."
	default:
		w.Unsaved = lastStands + err.Error() + "."
	}
	s.noteWorkspace(w)
}

// isSandboxsDoing tells a failure that will last from an outage.
func isSandboxsDoing(err error) bool {
	return isErrorOf[*ExitError](err) || isErrorOf[*inner.Error](err) || errors.Is(err, inner.ErrGarbled) ||
		errors.Is(err, errNotWhole) || errors.Is(err, ErrTooLarge)
}
