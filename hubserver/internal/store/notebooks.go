package store

// Notebook is the record of one notebook.
type Notebook struct {
	ID      string   `json:"id"`
	Owner   string   `json:"owner"`
	Editors []string `json:"editors,omitempty"`

	Profile     string   `json:"profile"`
	Entitlement Standing `json:"entitlement"` // of whoever chose the profile

	Packages    []string `json:"packages,omitempty"`
	Workspace   string   `json:"workspace,omitempty"` // a name that is never used again
	IdleTimeout float64  `json:"idleTimeout,omitempty"`

	KernelID string `json:"kernelId,omitempty"` // while it is open through Jupyter's gateway API
	Unnamed  bool   `json:"unnamed,omitempty"`  // it lasts only that long
}

// Standing decides which profiles somebody may use.
type Standing struct {
	Groups []string `json:"groups,omitempty"`
	Root   bool     `json:"root,omitempty"` // the hub's own token
}

// Notebooks returns every notebook.
func (s *Store) Notebooks() ([]Notebook, error) {
	return query(s, func(n *Notebook) []any { return []any{asJSON(n)} }, `SELECT record FROM notebooks`)
}

// PutNotebook creates or replaces a notebook.
func (s *Store) PutNotebook(n Notebook) error {
	return s.exec(`INSERT OR REPLACE INTO notebooks (id, record) VALUES (?, ?)`, n.ID, asJSON(&n))
}

// DeleteNotebook deletes a notebook. Its queries stay their users', and out of sight of the next with that id.
func (s *Store) DeleteNotebook(id string) error {
	if err := s.exec(`UPDATE queries SET notebook = '' WHERE notebook = ?`, id); err != nil {
		return err
	}
	return s.exec(`DELETE FROM notebooks WHERE id = ?`, id)
}
