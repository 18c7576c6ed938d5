package store

import "time"

// Workspace is how the last save of a notebook's files went.
type Workspace struct {
	Name    string
	Sandbox string    // whose files were to be saved
	SavedAt time.Time // of the copy that stands, which may be an earlier sandbox's
	Unsaved string
}

func (w *Workspace) columns() []any {
	return []any{&w.Name, &w.Sandbox, millis{&w.SavedAt}, &w.Unsaved}
}

// Workspaces returns every record.
func (s *Store) Workspaces() ([]Workspace, error) {
	return query(s, (*Workspace).columns, `SELECT name, sandbox, saved_at, unsaved FROM workspaces`)
}

// PutWorkspace creates or replaces a record.
func (s *Store) PutWorkspace(w Workspace) error {
	return s.exec(`INSERT OR REPLACE INTO workspaces (name, sandbox, saved_at, unsaved) VALUES (?, ?, ?, ?)`, w.columns()...)
}

// DeleteWorkspace deletes a record.
func (s *Store) DeleteWorkspace(name string) error {
	return s.exec(`DELETE FROM workspaces WHERE name = ?`, name)
}
