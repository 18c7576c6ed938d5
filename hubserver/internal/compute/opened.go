package compute

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/store"
)

// OpenKernel gives a notebook the id by which Jupyter knows its kernel. The profile
// is only for a new notebook. With no id, the notebook lasts as long as its kernel.
func (s *Service) OpenKernel(by Caller, id, profileName string, packages *[]string) (*Notebook, error) {
	kernelID := uuid.NewString()
	return s.edit(by, cmp.Or(id, kernelID), func(record *store.Notebook) error {
		spec := api.NotebookSpec{Packages: packages}
		if record.Profile == "" {
			spec.Profile, record.Unnamed = &profileName, id == ""
		}
		record.KernelID = cmp.Or(record.KernelID, kernelID)
		return s.apply(by, spec, record)
	})
}

// OpenKernels lists the notebooks that a caller has kernels of through Jupyter.
func (s *Service) OpenKernels(by Caller) []*Notebook {
	return slices.DeleteFunc(s.Notebooks(by), func(n *Notebook) bool { return n.record.Load().KernelID == "" })
}

// WithKernelID finds one of the OpenKernels.
func (s *Service) WithKernelID(by Caller, id string) (*Notebook, error) {
	for _, n := range s.all() {
		if id != "" && n.record.Load().KernelID == id && n.admits(by) {
			return n, nil
		}
	}
	return nil, apierr.New(http.StatusNotFound, "There is no kernel %.40q.", id)
}

// active reports whether the notebook has a kernel, or somebody attached.
func (n *Notebook) active() bool {
	return n.slot().occupied() || len(n.attached()) > 0
}

// CloseKernel undoes OpenKernel.
func (n *Notebook) CloseKernel() error {
	s := n.service
	s.editing.Lock()
	defer s.editing.Unlock()
	record := *n.record.Load()
	if record.Unnamed || s.find(n.ID) != n {
		return n.delete()
	}
	record.KernelID = ""
	if err := s.Store.PutNotebook(record); err != nil {
		return err
	}
	n.record.Store(&record)
	return nil
}

// KernelModel is a kernel as Jupyter's API shows it.
type KernelModel struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	LastActivity string `json:"last_activity"`
	State        string `json:"execution_state"`
	Connections  int    `json:"connections"`
}

// KernelModel describes an open kernel.
func (n *Notebook) KernelModel() KernelModel {
	record, active := n.record.Load(), time.Now()
	model := KernelModel{ID: record.KernelID, Name: record.Profile, State: "starting", Connections: len(n.attached())}
	if k := n.slot().live(); k != nil {
		model.State, active = k.state(), cmp.Or(k.box.ActiveAt(), active)
	}
	model.LastActivity = active.UTC().Format("2006-01-02T15:04:05.000000Z")
	return model
}
