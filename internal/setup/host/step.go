package host

import (
	"context"
	"fmt"
	"slices"
)

// A step is one thing that must be so.
type step struct {
	name  string // in the imperative
	done  func(context.Context) bool
	apply func(context.Context) error

	// The rest may be unset. A step that is done is undone by an earlier one that changes what it needs.
	rename  func(context.Context) string   // if the name depends on the machine's state
	changes func(context.Context) []string // the files and units that apply would change now
	needs   []string
}

func changing(things ...string) func(context.Context) []string {
	return func(context.Context) []string { return things }
}

func (s step) nameNow(ctx context.Context) string {
	if s.rename != nil {
		return s.rename(ctx)
	}
	return s.name
}

const nothingToChange = "Nothing to change."

// take takes the steps that are not done, in order.
func take(ctx context.Context, steps []step, say func(string, ...any)) error {
	changed := false
	for _, s := range steps {
		if s.done(ctx) {
			continue
		}
		changed = true
		name := s.nameNow(ctx)
		say("Now: %s", name)
		if err := s.apply(ctx); err != nil {
			return fmt.Errorf("could not %s: %w\nMend that, and run the set-up again. It goes on from here", name, err)
		}
	}
	if !changed {
		say(nothingToChange)
	}
	return nil
}

// foresee names the steps that take would take.
func foresee(ctx context.Context, steps []step) []string {
	names := []string{}
	var changed []string
	for _, s := range steps {
		undone := slices.ContainsFunc(s.needs, func(thing string) bool { return slices.Contains(changed, thing) })
		if !undone && s.done(ctx) {
			continue
		}
		names = append(names, s.nameNow(ctx))
		if s.changes != nil {
			changed = append(changed, s.changes(ctx)...)
		}
	}
	return names
}
