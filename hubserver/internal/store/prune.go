package store

import (
	"context"
	"slices"
	"time"
)

// How long an ended sandbox can be looked up: one that had a node, and one that never did.
const (
	sandboxRetention  = 30 * 24 * time.Hour
	unplacedRetention = 24 * time.Hour

	queryRetention = 30 * 24 * time.Hour
)

// unneeded leaves out a seat's latest sandbox, and that of a known job, which might otherwise run again.
const unneeded = `NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.id = b.owner) AND (
	NOT EXISTS (SELECT 1 FROM seats WHERE seats.name = b.owner) OR sequence < (SELECT max(sequence) FROM sandboxes WHERE owner = b.owner))`

// A pruning changes the rows of a table that meet a condition, in which ?1 is so long ago.
type pruning struct {
	age                      time.Duration
	change, table, condition string
}

// PruneJobs deletes old jobs, and the output in their sandboxes' records.
func (s *Store) PruneJobs(ctx context.Context, age time.Duration) error {
	const old = `ended_at BETWEEN 1 AND ?1`
	return s.prune(ctx,
		pruning{age, `UPDATE sandboxes SET reason = json_remove(reason, '$.output')`, "sandboxes", `owner IN (SELECT id FROM jobs WHERE ` + old + `)`},
		pruning{age, `DELETE FROM jobs`, "jobs", old})
}

// Prune deletes all else that is past its time. Usage and the audit log stay if their age is zero.
func (s *Store) Prune(ctx context.Context, usage, audit time.Duration) error {
	const (
		ended = `state = 'ended' AND ended_at < ?1 AND ` + unneeded
		whole = ended + ` AND reason != 'null'`
		strip = `UPDATE sandboxes SET reason = 'null', profile_spec = 'null', image_id = '', use = json_remove(use, '$.command', '$.packages')`
	)
	all := []pruning{
		{unplacedRetention, `DELETE FROM sandboxes`, "sandboxes", whole + ` AND reserved_at = 0`},
		{sandboxRetention, strip, "sandboxes", whole},
		{queryRetention, `DELETE FROM queries`, "queries", `at < ?1`},
		{0, `DELETE FROM admin_sessions`, "admin_sessions", `expires_at < ?1`},
	}
	if usage > 0 {
		all = append(all, pruning{usage, `DELETE FROM sandboxes`, "sandboxes", ended})
	}
	if audit > 0 {
		// The last entry stays, or its number would be given again.
		all = append(all, pruning{audit, `DELETE FROM audit`, "audit", `at < ?1 AND sequence < (SELECT max(sequence) FROM audit)`})
	}
	return s.prune(ctx, all...)
}

// prune has a reader do the search, and writes a few rows at a time, so that no login waits long for it.
func (s *Store) prune(ctx context.Context, all ...pruning) error {
	now := time.Now()
	for _, p := range all {
		rows, err := query(s, func(id *int64) []any { return []any{id} }, `SELECT rowid FROM `+p.table+` AS b WHERE `+p.condition, now.Add(-p.age).UnixMilli())
		if err != nil {
			return err
		}
		for batch := range slices.Chunk(rows, 50) {
			if ctx.Err() != nil {
				return nil
			} else if err := s.exec(p.change+` WHERE rowid IN (SELECT value FROM json_each(?))`, asJSON(&batch)); err != nil {
				return err
			}
		}
	}
	return nil
}
