package profile

import (
	"encoding/json"
	"slices"

	"github.com/sandhub/sandhub/internal/definition/fields"
)

// A Field declares one field of a profile. Validation, defaults, versions, drift,
// `hidden`, and Terraform's schema and state all follow from these.
type Field struct {
	Name string // as in the config file and Terraform
	Doc  string // Markdown, for Terraform's reference

	kind        kind
	limit       bool // pages list these first
	unversioned bool // it is no part of a sandbox, so an edit makes none drift
}

// Type is the form of a field's value in Terraform.
type Type int

// The types. Lists and maps hold text.
const (
	Text Type = iota
	Number
	Bool
	List
	Map
	Object
)

// Fields lists the fields of a profile.
func Fields() []Field { return new(Profile).fields() }

// Type is the form of the field's value.
func (f Field) Type() Type { return f.kind.typ }

// Nested lists the fields of an Object.
func (f Field) Nested() []Field { return f.kind.nested }

// Shapes reports whether a field, such as "app.port", is part of a sandbox, and so of the version.
func Shapes(field string) bool { return !slices.Contains(unversionedFields, field) }

var unversionedFields = namesOf(func(f Field) bool { return f.unversioned })

func namesOf(wanted func(Field) bool) (names []string) {
	for _, f := range Fields() {
		if wanted(f) {
			names = append(names, f.Name)
		}
	}
	return names
}

// Explicit returns each field by name, with every default written out that is
// the same on all hubs. The hub's own defaults stay null.
func (p *Profile) Explicit() map[string]json.RawMessage { return explicitAll(p.fields()) }

func readAll(r *fields.Reader, all []Field) {
	for _, f := range all {
		f.kind.read(r, f.Name)
	}
}

func loadAll(all []Field) {
	for _, f := range all {
		if f.kind.load != nil {
			f.kind.load()
		}
	}
}

func settingsOfAll(prefix string, all []Field) []Setting {
	var limits, others []Setting
	for _, f := range all {
		if settings := f.kind.settings(prefix + f.Name); f.limit {
			limits = append(limits, settings...)
		} else {
			others = append(others, settings...)
		}
	}
	return append(limits, others...)
}

func explicitAll(all []Field) map[string]json.RawMessage {
	values := make(map[string]json.RawMessage, len(all))
	for _, f := range all {
		values[f.Name] = f.kind.explicit()
	}
	return values
}
