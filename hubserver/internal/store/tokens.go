package store

import "github.com/sandhub/sandhub/hubserver/api"

// Token is a user's token, without its secret.
type Token struct {
	api.Token
	SecretHash []byte
}

func (t *Token) columns() []any {
	return []any{&t.ID, &t.SecretHash, asJSON(&t.TokenSpec), millis{&t.CreatedAt}}
}

// Tokens returns those that have not been revoked.
func (s *Store) Tokens() ([]Token, error) {
	return query(s, (*Token).columns, `SELECT id, secret_hash, spec, created_at FROM tokens`)
}

// AddToken records a new token.
func (s *Store) AddToken(t Token) error {
	return s.execNew(`INSERT INTO tokens (id, secret_hash, spec, created_at) VALUES (?, ?, ?, ?)`, t.columns()...)
}

// DeleteToken deletes a token.
func (s *Store) DeleteToken(id string) error { return s.exec(`DELETE FROM tokens WHERE id = ?`, id) }
