package store

import "time"

// A Charge is the part of a sandbox's record that its cost comes from. Since
// there is no other, no crash can have a sandbox counted twice or not at all.
type Charge struct {
	Sequence                       int64
	ID, Owner, Workshop            string
	Profile, Version               string
	Use                            Use
	CostPerHour                    float64
	ReservedAt, ClaimedAt, EndedAt time.Time
}

// Charges returns a page, newest first, of the sandboxes that had resources at
// some time since a moment. It begins below a sequence number.
func (s *Store) Charges(since time.Time, below int64, limit int) ([]Charge, error) {
	return query(s, func(c *Charge) []any {
		return []any{
			&c.Sequence, &c.ID, &c.Owner, &c.Workshop, &c.Profile, &c.Version, asJSON(&c.Use), &c.CostPerHour,
			millis{&c.ReservedAt}, millis{&c.ClaimedAt}, millis{&c.EndedAt},
		}
	}, `SELECT sequence, id, owner, workshop, profile, version, json_remove(use, '$.command'), cost_per_hour, reserved_at, claimed_at, ended_at
		FROM sandboxes WHERE sequence < ?2 AND reserved_at > 0 AND (ended_at = 0 OR ended_at >= ?1)
		ORDER BY sequence DESC LIMIT ?3`, millis{&since}, below, limit)
}
