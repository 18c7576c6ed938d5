package compute

import (
	"context"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/kernel"
)

// savePatience is how long a stop's answer waits to tell how the save went.
const savePatience = 20 * time.Second

// AwaitSave returns when a stopping kernel's workspace is saved, or after a while.
func (n *Notebook) AwaitSave(ctx context.Context) {
	if k := n.unsavedSession(); k != nil {
		ctx, cancel := context.WithTimeout(ctx, savePatience)
		defer cancel()
		_, _ = k.box.AwaitEnd(ctx)
	}
}

// unsavedSession returns the kernel whose files are yet to be saved, or nil.
func (n *Notebook) unsavedSession() *session {
	k := n.own.latest()
	if k == nil {
		return nil
	}
	status := k.box.Status()
	if name := status.Use.Workspace; name == "" || status.State != api.StateStopping || n.service.Fleet.Workspace(name).Sandbox == k.box.ID {
		return nil
	}
	return k
}

func (n *Notebook) describeCopy(name string) *api.WorkspaceCopy {
	if name == "" {
		return nil
	}
	saving := n.unsavedSession() != nil // first, or the outcome of the save before could pass for this one's
	w := n.service.Fleet.Workspace(name)
	described := &api.WorkspaceCopy{Saving: saving, Unsaved: w.Unsaved}
	if !w.SavedAt.IsZero() {
		described.SavedAt = &w.SavedAt
	}
	return described
}

// warnOfUnsaved puts what the workspace lacks under a kernel's first cell.
func (k *session) warnOfUnsaved(c *Client, cell kernel.Header) {
	if unsaved := k.slot.service.Fleet.Workspace(k.box.Use().Workspace).Unsaved; unsaved != "" && !k.toldOfUnsaved.Swap(true) {
		c.send(kernel.Notice(cell, unsaved))
	}
}

// dropWorkspace waits for the kernel that may yet write it.
func (n *Notebook) dropWorkspace(name string) {
	if s, last := n.service, n.own.latest(); name != "" {
		s.spawn(func() {
			if last != nil {
				_, _ = last.box.AwaitEnd(s.ctx)
			}
			if err := s.Fleet.DeleteWorkspace(name); err != nil {
				s.Log.Error("could not delete a workspace", "notebook", n.ID, "error", err)
			}
		})
	}
}
