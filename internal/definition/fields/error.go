package fields

import "strings"

// A Problem is one thing that is wrong with one field.
type Problem struct {
	Field   string // such as "memory" or "app.port"
	Message string // names the field and the value, and says what to write instead
}

// Error is all that is wrong with one definition.
type Error struct {
	Subject  string
	Problems []Problem
}

// Line is the full sentence for one of the error's problems.
func (e *Error) Line(p Problem) string { return e.Subject + ": " + p.Message }

func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = e.Line(p)
	}
	return strings.Join(lines, "\n")
}
