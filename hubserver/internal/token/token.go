// Package token issues users' tokens, and knows them again.
package token

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/budget"
	"github.com/sandhub/sandhub/hubserver/internal/store"
)

// Tokens is all that have not been revoked.
type Tokens struct {
	store *store.Store

	mu     sync.RWMutex
	byID   map[string]*Token
	byHash map[[sha256.Size]byte]*Token
}

// A Token stands for a user.
type Token struct {
	store.Token
	Account budget.Account

	// Valid ends when the token is revoked.
	Valid  context.Context
	revoke context.CancelFunc
}

// Open loads the tokens.
func Open(db *store.Store) (*Tokens, error) {
	all := &Tokens{store: db, byID: map[string]*Token{}, byHash: map[[sha256.Size]byte]*Token{}}
	records, err := db.Tokens()
	for _, record := range records {
		all.add(record)
	}
	return all, err
}

func (all *Tokens) add(record store.Token) {
	t := &Token{Token: record}
	t.Valid, t.revoke = context.WithCancel(context.Background())
	all.mu.Lock()
	defer all.mu.Unlock()
	all.byID[t.ID], all.byHash[[sha256.Size]byte(t.SecretHash)] = t, t
}

// Issue makes a token, whose secret only the result has.
func (all *Tokens) Issue(spec api.TokenSpec) (api.Token, error) {
	secret := "sandhub_" + rand.Text()
	hash := sha256.Sum256([]byte(secret))
	issued := api.Token{ID: strings.ToLower(rand.Text()[:12]), TokenSpec: spec, CreatedAt: time.Now().UTC().Truncate(time.Millisecond)}
	record := store.Token{Token: issued, SecretHash: hash[:]}
	if err := all.store.AddToken(record); err != nil {
		return api.Token{}, err
	}
	all.add(record)
	issued.Secret = secret
	return issued, nil
}

// WithSecret returns the token that somebody shows, or nil.
func (all *Tokens) WithSecret(secret string) *Token {
	all.mu.RLock()
	defer all.mu.RUnlock()
	return all.byHash[sha256.Sum256([]byte(secret))]
}

// Get returns a token by its id.
func (all *Tokens) Get(id string) (*Token, error) {
	all.mu.RLock()
	defer all.mu.RUnlock()
	if t := all.byID[id]; t != nil {
		return t, nil
	}
	return nil, apierr.New(http.StatusNotFound, "There is no token with the id %.12q.", id)
}

// List returns the tokens, oldest first.
func (all *Tokens) List() (list []api.Token) {
	all.mu.RLock()
	defer all.mu.RUnlock()
	for t := range maps.Values(all.byID) {
		list = append(list, t.Token.Token)
	}
	slices.SortFunc(list, func(a, b api.Token) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return list
}

// Revoke deletes a token.
func (all *Tokens) Revoke(t *Token) error {
	if err := all.store.DeleteToken(t.ID); err != nil {
		return err
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byID, t.ID)
	delete(all.byHash, [sha256.Size]byte(t.SecretHash))
	t.revoke()
	return nil
}
