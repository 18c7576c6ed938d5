package store

import "github.com/sandhub/sandhub/hubserver/api"

// AddAuditEntry appends to the audit log.
func (s *Store) AddAuditEntry(e api.AuditEntry) error {
	return s.exec(`INSERT INTO audit (at, actor, address, action, target, detail) VALUES (?, ?, ?, ?, ?, ?)`,
		millis{&e.At}, e.Actor, e.Address, e.Action, e.Target, e.Detail)
}

// Audit returns entries, newest first, from before a sequence number, or from
// the end if that is 0.
func (s *Store) Audit(before int64, limit int) ([]api.AuditEntry, error) {
	return query(s, func(e *api.AuditEntry) []any {
		return []any{&e.Sequence, millis{&e.At}, &e.Actor, &e.Address, &e.Action, &e.Target, &e.Detail}
	}, `SELECT sequence, at, actor, address, action, target, detail FROM audit
		WHERE ?1 = 0 OR sequence < ?1 ORDER BY sequence DESC LIMIT ?2`, before, limit)
}
