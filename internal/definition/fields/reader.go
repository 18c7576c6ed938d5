// Package fields reads the fields of a definition, whether it came from the
// config file, the API or Terraform, and collects all that is wrong with them.
package fields

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// Input is a definition's fields, each as JSON.
type Input struct {
	Values map[string]json.RawMessage

	// CamelCase says that the keys are spelled as in the API. Messages name
	// fields in snake_case either way, so that all three say the same.
	CamelCase bool

	// Unknown lists the fields, such as "cpu" or "app.port", whose values
	// Terraform learns only at apply time. They count as set, and as valid.
	Unknown []string
}

// A Reader takes fields from an Input. Each getter returns nil for a field that
// is absent, null, unknown or malformed; the last is also recorded as a Problem.
type Reader struct {
	input    Input
	prefix   string
	known    []string
	secret   []string
	problems *problems
}

// maxProblems keeps a huge input from making a huger message.
const maxProblems = 50

type problems struct {
	told    []Problem
	untold  int
	refused map[string]bool // by field
}

// NewReader starts reading in.
func NewReader(in Input) *Reader {
	return &Reader{input: in, problems: &problems{refused: map[string]bool{}}}
}

// Refuse records a problem with a field. The message follows the field's name.
func (r *Reader) Refuse(field, format string, args ...any) {
	path := r.prefix + field
	if r.problems.refused[path] = true; len(r.problems.told) == maxProblems {
		r.problems.untold++
		return
	}
	r.problems.told = append(r.problems.told, Problem{Field: path, Message: path + " " + fmt.Sprintf(format, args...)})
}

// Settled reports whether other fields may be checked against this one: its
// value is known, and has not been refused.
func (r *Reader) Settled(field string) bool {
	path := r.prefix + field
	return !slices.Contains(r.input.Unknown, path) && !r.problems.refused[path]
}

// Ignore accepts fields that the API returns and a caller may send back.
func (r *Reader) Ignore(names ...string) {
	if r.input.CamelCase {
		r.known = append(r.known, names...)
	}
}

// Conceal keeps a field's value out of the reader's own messages.
func (r *Reader) Conceal(field string) { r.secret = append(r.secret, field) }

// Object reads a nested object with read, and reports whether there was one.
func (r *Reader) Object(field, example string, read func(*Reader)) bool {
	values := decode[map[string]json.RawMessage](r, field, "an object", example)
	if values == nil {
		return false
	}
	nested := &Reader{input: r.input, prefix: r.prefix + field + ".", problems: r.problems}
	nested.input.Values = *values
	read(nested)
	nested.refuseUnread()
	return true
}

// Finish refuses the fields that nothing has read, and returns an *Error about
// subject, such as `profile "lab"`, if anything was wrong.
func (r *Reader) Finish(subject string) error {
	r.refuseUnread()
	told := r.problems.told
	if len(told) == 0 {
		return nil
	} else if r.problems.untold > 0 {
		told[len(told)-1].Message += fmt.Sprintf(" %d more problems are not shown.", r.problems.untold)
	}
	return &Error{Subject: subject, Problems: told}
}

func (r *Reader) refuseUnread() {
	spelled := make([]string, len(r.known))
	for i, field := range r.known {
		spelled[i] = r.key(field)
	}
	for _, key := range slices.Sorted(maps.Keys(r.input.Values)) {
		switch {
		case slices.Contains(spelled, key):
		case len(r.problems.told) == maxProblems:
			r.problems.untold++ // a suggestion is slow to find
		default:
			r.Refuse(clip(key), "is not a field. %s", Suggest(key, spelled))
		}
	}
}

// Suggest returns a sentence that names the choice nearest to a wrong word, or
// all of them if none is near.
func Suggest(word string, choices []string) string {
	fold := func(s string) string { return strings.ReplaceAll(strings.ToLower(clip(s)), "_", "") }
	best, nearest := "", 3
	for _, choice := range choices {
		if distance := levenshtein.Distance(fold(word), fold(choice), nil); distance < nearest {
			best, nearest = choice, distance
		}
	}
	if best == "" {
		return "Write one of: " + strings.Join(choices, ", ") + "."
	}
	return fmt.Sprintf("Write %q.", best)
}

func (r *Reader) key(field string) string {
	if !r.input.CamelCase {
		return field
	}
	words := strings.Split(field, "_")
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
	}
	return strings.Join(words, "")
}

func decode[T any](r *Reader, field, kind, example string) *T {
	r.known = append(r.known, field)
	raw := r.input.Values[r.key(field)]
	if raw == nil || !r.Settled(field) {
		return nil
	}
	var value *T
	if json.Unmarshal(raw, &value) != nil {
		shown := clip(string(raw)) + " "
		if slices.Contains(r.secret, field) {
			shown = ""
		}
		r.Refuse(field, "%sis not %s. Write, for example, %s.", shown, kind, example)
		return nil
	}
	return value
}

// clip keeps a huge value from making a huge message.
func clip(s string) string {
	const most = 80
	if len(s) <= most {
		return s
	}
	return strings.ToValidUTF8(s[:most], "") + "…"
}
