package store

import "github.com/sandhub/sandhub/hubserver/api"

// Profiles returns the profiles that came through the API.
func (s *Store) Profiles() ([]api.Profile, error) {
	return query(s, func(p *api.Profile) []any { return []any{&p.Name, asJSON(&p.ProfileSpec)} }, `SELECT name, spec FROM profiles`)
}

// PutProfile creates or replaces a profile.
func (s *Store) PutProfile(name string, spec api.ProfileSpec) error {
	return s.execNew(`INSERT OR REPLACE INTO profiles (name, spec) VALUES (?, ?)`, name, asJSON(&spec))
}

// DeleteProfile deletes a profile.
func (s *Store) DeleteProfile(name string) error {
	return s.exec(`DELETE FROM profiles WHERE name = ?`, name)
}

// Workshops returns the workshops that came through the API.
func (s *Store) Workshops() ([]api.Workshop, error) {
	return query(s, func(w *api.Workshop) []any { return []any{&w.Name, asJSON(&w.WorkshopSpec)} }, `SELECT name, spec FROM workshops`)
}

// PutWorkshop creates or replaces a workshop.
func (s *Store) PutWorkshop(name string, spec api.WorkshopSpec) error {
	return s.execNew(`INSERT OR REPLACE INTO workshops (name, spec) VALUES (?, ?)`, name, asJSON(&spec))
}

// DeleteWorkshop deletes a workshop.
func (s *Store) DeleteWorkshop(name string) error {
	return s.exec(`DELETE FROM workshops WHERE name = ?`, name)
}
