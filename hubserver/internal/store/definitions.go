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

// DeleteWorkshop deletes a workshop, and its lock.
func (s *Store) DeleteWorkshop(name string) error {
	return s.exec(`DELETE FROM workshops WHERE name = ?1; DELETE FROM workshop_locks WHERE name = ?1`, name)
}

// LockedWorkshops returns the names of those that take no new seats, the config file's too.
func (s *Store) LockedWorkshops() ([]string, error) {
	return query(s, func(name *string) []any { return []any{name} }, `SELECT name FROM workshop_locks`)
}

// LockWorkshop locks or unlocks a workshop.
func (s *Store) LockWorkshop(name string, locked bool) error {
	if locked {
		return s.exec(`INSERT OR IGNORE INTO workshop_locks VALUES (?)`, name)
	}
	return s.exec(`DELETE FROM workshop_locks WHERE name = ?`, name)
}
