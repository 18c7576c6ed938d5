// Package workshop validates workshops, for the provider, the config file and
// the API alike. It does no I/O.
package workshop

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/definition/wire"
)

// Parse validates a definition. Its error is a *fields.Error with every problem.
// Whether the profiles exist is for the hub to check.
func Parse(name string, in fields.Input) (wire.WorkshopSpec, error) {
	r := fields.NewReader(in)
	r.Ignore("name", "join_url", "read_only", "locked")
	r.Conceal("key")
	r.CheckName("name", name)
	spec := wire.WorkshopSpec{
		Key:      r.String("key", "open-sesame"),
		Profiles: r.Words("profiles", `["lab"]`),
		Seats:    r.Int("seats", 1, 1_000_000),
		OpensAt:  r.Time("opens_at"),
		ClosesAt: r.Time("closes_at"),
	}
	if spec.Key != nil && strings.ContainsFunc(*spec.Key, unicode.IsControl) {
		r.Refuse("key", "has a control character, which nobody can type. Remove it.")
	}
	for _, profile := range spec.Profiles {
		r.CheckName("profiles", profile)
	}
	if spec.OpensAt != nil && spec.ClosesAt != nil && !spec.ClosesAt.After(*spec.OpensAt) {
		r.Refuse("closes_at", "%q is not after opens_at, %q. Write a later time.", spec.ClosesAt.Format(time.RFC3339), spec.OpensAt.Format(time.RFC3339))
	}
	return spec, r.Finish(fmt.Sprintf("workshop %q", name))
}

// Early reports whether a workshop has yet to open.
func Early(w wire.Workshop) bool { return w.OpensAt != nil && time.Now().Before(*w.OpensAt) }

// Over reports whether a workshop has closed.
func Over(w wire.Workshop) bool { return w.ClosesAt != nil && !time.Now().Before(*w.ClosesAt) }

// FoldKey gives every way of typing a key the same spelling.
func FoldKey(key string) string { return strings.ToLower(strings.TrimSpace(key)) }

// NewKey makes a key of 60 bits that is easy to read from a slide.
func NewKey() string {
	// rand.Text has no 0, 1, 8 or 9, so these swaps lose nothing and leave no look-alikes but i.
	key := strings.NewReplacer("l", "8", "o", "9").Replace(strings.ToLower(rand.Text()))
	return key[:4] + "-" + key[4:8] + "-" + key[8:12]
}
