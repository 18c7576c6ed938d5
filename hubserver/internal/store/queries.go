package store

import "github.com/sandhub/sandhub/hubserver/api"

const queriesListed = 200

// AddQuery records a query that has ended.
func (s *Store) AddQuery(q api.QueryRecord) error {
	return s.execNew(`INSERT INTO queries (at, user, notebook, record) VALUES (?, ?, ?, ?)`, millis{&q.At}, q.User, q.Notebook, asJSON(&q))
}

func (s *Store) queries(condition string, args ...any) ([]api.QueryRecord, error) {
	found, err := query(s, func(q *api.QueryRecord) []any { return []any{asJSON(q)} },
		`SELECT record FROM queries WHERE `+condition+` ORDER BY sequence DESC LIMIT ?`, append(args, queriesListed)...)
	return append([]api.QueryRecord{}, found...), err
}

// QueriesOf returns a user's latest queries, or everybody's for "".
func (s *Store) QueriesOf(user string) ([]api.QueryRecord, error) {
	if user == "" {
		return s.queries(`true`)
	}
	return s.queries(`user = ?`, user)
}

// QueriesIn returns the latest queries of a notebook, or of one of its cells.
func (s *Store) QueriesIn(notebook, cell string) ([]api.QueryRecord, error) {
	return s.queries(`notebook = ? AND ? IN ('', record ->> 'cell')`, notebook, cell)
}
