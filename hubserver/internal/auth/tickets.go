package auth

import (
	"crypto/rand"
	"sync"
	"time"
)

// Tickets are tokens that are good once, for a short time, with this hub process.
type Tickets struct {
	life   time.Duration
	signer Signer

	mu    sync.Mutex
	spent map[string]bool
}

// NewTickets returns a maker of tickets that last for life.
func NewTickets(life time.Duration) *Tickets {
	return &Tickets{life: life, signer: Signer(rand.Text()), spent: map[string]bool{}}
}

type ticket struct {
	Serial string `json:"n"`
	Text   string `json:"t"`
}

// Issue returns a ticket that carries text, unhidden.
func (t *Tickets) Issue(text string) string {
	return Seal(t.signer, "ticket", t.life, ticket{rand.Text()[:16], text})
}

// Redeem returns a ticket's text, the first time only.
func (t *Tickets) Redeem(token string) (text string, ok bool) {
	opened, ok := Unseal[ticket](t.signer, "ticket", token)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !ok || t.spent[opened.Serial] {
		return "", false
	}
	t.spent[opened.Serial] = true
	time.AfterFunc(t.life+time.Second, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.spent, opened.Serial)
	})
	return opened.Text, true
}
