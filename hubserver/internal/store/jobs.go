package store

import (
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
)

// Job is the record of one batch job.
type Job struct {
	api.Job
	Payload api.JobSpec // until it has ended
}

func (j *Job) columns() []any { return []any{asJSON(&j.Job), asJSON(&j.Payload)} }

// PutJob creates or replaces a job.
func (s *Store) PutJob(j Job) error {
	var ended time.Time
	if j.EndedAt != nil {
		ended = *j.EndedAt
	} else if err := s.CheckRoom(); err != nil {
		return err
	}
	return s.exec(`INSERT INTO jobs (id, user, ended_at, job, payload) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET ended_at = excluded.ended_at, job = excluded.job, payload = excluded.payload`,
		append([]any{j.ID, j.User, millis{&ended}}, j.columns()...)...)
}

// Job returns one record, or nil.
func (s *Store) Job(id string) (*Job, error) {
	return first(query(s, (*Job).columns, `SELECT job, payload FROM jobs WHERE id = ?`, id))
}

// UnfinishedJobs returns, oldest first, those that have no result yet.
func (s *Store) UnfinishedJobs() ([]Job, error) {
	return query(s, (*Job).columns, `SELECT job, payload FROM jobs WHERE ended_at = 0 ORDER BY rowid`)
}

// JobsOf returns a user's latest jobs without their output, or everybody's for "".
func (s *Store) JobsOf(user string, limit int) ([]api.Job, error) {
	return query(s, func(j *api.Job) []any { return []any{asJSON(j)} },
		`SELECT json_remove(job, '$.output') FROM jobs WHERE ?1 IN ('', user) ORDER BY rowid DESC LIMIT ?2`, user, limit)
}
