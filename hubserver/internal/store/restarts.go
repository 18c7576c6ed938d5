package store

// An OrderedRestart is one that an admin has asked for, and that has not begun.
type OrderedRestart struct{ Sandbox, Actor, Address string }

// OrderedRestarts returns them in the order that they were added.
func (s *Store) OrderedRestarts() ([]OrderedRestart, error) {
	return query(s, func(r *OrderedRestart) []any { return []any{&r.Sandbox, &r.Actor, &r.Address} },
		`SELECT sandbox, actor, address FROM ordered_restarts ORDER BY rowid`)
}

// OrderRestarts adds one for each sandbox that has none.
func (s *Store) OrderRestarts(sandboxes []string, actor, address string) error {
	return s.execNew(`INSERT OR IGNORE INTO ordered_restarts SELECT value, ?, ? FROM json_each(?) WHERE value IS NOT NULL`, actor, address, asJSON(&sandboxes))
}

// DeleteOrderedRestart deletes one.
func (s *Store) DeleteOrderedRestart(sandbox string) error {
	return s.exec(`DELETE FROM ordered_restarts WHERE sandbox = ?`, sandbox)
}
