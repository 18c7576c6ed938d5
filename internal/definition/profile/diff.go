package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Change is one field that differs between two profiles. It never holds the
// value of an environment variable.
type Change struct {
	Field    string
	From, To string
}

// Diff lists the changes that give two profiles different versions.
func Diff(from, to *Profile) []Change {
	if from.Version == to.Version {
		return nil
	}
	before, after := from.Settings(), to.Settings()
	old, now := byField(before), byField(after)
	var changes []Change
	seen := map[string]bool{}
	for _, s := range slices.Concat(after, before) {
		was, is := old[s.Field], now[s.Field]
		if seen[s.Field] || !s.Shapes() || was.Value == is.Value || (s.Default && (was.Field == "" || is.Field == "")) {
			continue
		}
		seen[s.Field] = true
		if s.Secret() {
			was.Value, is.Value = when(was.Value != "", "one value"), when(is.Value != "", "a new value")
		}
		changes = append(changes, Change{Field: s.Field, From: cmp.Or(was.Value, "unset"), To: cmp.Or(is.Value, "unset")})
	}
	return changes
}

func byField(settings []Setting) map[string]Setting {
	index := make(map[string]Setting, len(settings))
	for _, s := range settings {
		index[s.Field] = s
	}
	return index
}

// Drift puts changes into a sentence, which is empty if there are none.
func Drift(changes []Change) string {
	if len(changes) == 0 {
		return ""
	}
	phrases := make([]string, len(changes))
	for i, c := range changes {
		phrases[i] = fmt.Sprintf("%s from %s to %s", c.Field, c.From, c.To)
	}
	return "The profile has changed (" + strings.Join(phrases, "; ") + "), and a restart applies that."
}
