package store

import (
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
)

// Sandbox is the record of one sandbox, live or ended.
type Sandbox struct {
	ID          string
	Owner       string
	Workshop    string // empty unless it is a seat's
	Profile     string
	ProfileSpec api.ProfileSpec
	ImageID     string // what the image's name meant when it started
	State       api.State
	Reason      *api.Reason
	CreatedAt   time.Time
	StartedAt   time.Time // when it became ready for its owner
	ActiveAt    time.Time // when it was last in use
	EndedAt     time.Time
	Use         Use

	Version     string // of its profile
	CostPerHour float64
	ReservedAt  time.Time // when it got a node
	ClaimedAt   time.Time // when it left the warm pool
}

const sandboxColumns = `id, owner, workshop, profile, profile_spec, image_id, state, reason, created_at, started_at, active_at, ended_at,
	use, version, cost_per_hour, reserved_at, claimed_at`

func (b *Sandbox) columns() []any {
	return []any{
		&b.ID, &b.Owner, &b.Workshop, &b.Profile, asJSON(&b.ProfileSpec), &b.ImageID, &b.State, asJSON(&b.Reason),
		millis{&b.CreatedAt}, millis{&b.StartedAt}, millis{&b.ActiveAt}, millis{&b.EndedAt},
		asJSON(&b.Use), &b.Version, &b.CostPerHour, millis{&b.ReservedAt}, millis{&b.ClaimedAt},
	}
}

// CurrentSandboxes returns, oldest first, those that have not ended and the
// latest one of each seat.
func (s *Store) CurrentSandboxes() ([]Sandbox, error) {
	return query(s, (*Sandbox).columns, `SELECT `+sandboxColumns+` FROM sandboxes WHERE sequence IN (
		SELECT sequence FROM sandboxes WHERE state != 'ended'
		UNION SELECT (SELECT max(sequence) FROM sandboxes WHERE owner = seats.name) FROM seats
	) ORDER BY sequence`)
}

// Sandbox returns one record, or nil if there is none or it has been pruned.
func (s *Store) Sandbox(id string) (*Sandbox, error) {
	return first(query(s, (*Sandbox).columns, `SELECT `+sandboxColumns+` FROM sandboxes WHERE id = ? AND profile_spec != 'null'`, id))
}

// SandboxOf returns an owner's latest record, or nil.
func (s *Store) SandboxOf(owner string) (*Sandbox, error) {
	return first(query(s, (*Sandbox).columns, `SELECT `+sandboxColumns+` FROM sandboxes WHERE owner = ? ORDER BY sequence DESC LIMIT 1`, owner))
}

// Recent returns the latest sandboxes that ended for one of some causes, less jobs
// that ran to their end.
func (s *Store) Recent(causes []string, limit int) ([]Sandbox, error) {
	return query(s, (*Sandbox).columns, `SELECT `+sandboxColumns+` FROM sandboxes WHERE sequence IN (
		SELECT b.sequence FROM json_each(?1) AS cause JOIN sandboxes AS b ON b.sequence IN (
			SELECT sequence FROM sandboxes INDEXED BY ends_by_cause
			WHERE state = 'ended' AND (use ->> 'kind' IS NOT 'job' OR reason ->> 'cause' != 'exited') AND reason ->> 'cause' = cause.value
			ORDER BY ended_at DESC LIMIT ?2)
	) ORDER BY ended_at DESC LIMIT ?2`, asJSON(&causes), limit)
}

// PutSandbox records a new sandbox, or what has happened to a known one.
func (s *Store) PutSandbox(b Sandbox) error {
	return s.exec(`INSERT INTO sandboxes (`+sandboxColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET workshop = excluded.workshop, image_id = excluded.image_id,
			state = excluded.state, reason = excluded.reason, use = excluded.use,
			created_at = excluded.created_at, reserved_at = excluded.reserved_at, claimed_at = excluded.claimed_at,
			started_at = excluded.started_at, active_at = excluded.active_at, ended_at = excluded.ended_at`, b.columns()...)
}

// SetActiveAt records, in one write, when sandboxes were last in use, by id.
func (s *Store) SetActiveAt(times map[string]time.Time) error {
	byID := make(map[string]int64, len(times))
	for id, at := range times {
		byID[id] = at.UnixMilli()
	}
	return s.exec(`UPDATE sandboxes SET active_at = j.value FROM json_each(?) AS j WHERE sandboxes.id = j.key`, asJSON(&byID))
}
