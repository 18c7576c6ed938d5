package convert

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A setting is one value in the user's file.
type setting struct {
	name  string // as the file has it, for messages
	value *yaml.Node
}

// settings hands out each setting once, by a key that all its spellings share.
// What is left at the end was not carried over.
type settings struct {
	*report
	left map[string]setting
}

func newSettings(r *report) settings { return settings{report: r, left: map[string]setting{}} }

func (s settings) add(key, name string, value *yaml.Node) {
	if other, twice := s.left[key]; twice {
		s.refuse(name, "says the same as %s. Remove one.", other.name)
	}
	s.left[key] = setting{name, value}
}

// take returns a setting, unless it is absent or empty.
func (s settings) take(key string) (setting, bool) {
	found, ok := s.left[key]
	if !ok || isEmpty(found.value) {
		return setting{}, false
	}
	delete(s.left, key)
	if strings.Contains(found.value.Value, unresolved) {
		s.refuse(found.name, "takes its value from another variable. Write the value itself, in single quotes if it has a $.")
		return setting{}, false
	}
	return found, true
}

// hasSecret takes a setting without reading its value.
func (s settings) hasSecret(key string) bool {
	found, ok := s.left[key]
	delete(s.left, key)
	return ok && !isEmpty(found.value)
}

// A reading is a setting's text or its default, and the name to blame for it.
type reading struct{ text, from string }

func (s settings) text(key, fallback string) reading {
	found, ok := s.take(key)
	if ok && found.value.Kind != yaml.ScalarNode {
		s.refuse(found.name, "is a list or a mapping. Write one value.")
	} else if ok {
		return reading{strings.TrimSpace(found.value.Value), found.name}
	}
	return reading{text: fallback}
}

// words takes a YAML list, or text with commas.
func (s settings) words(key string) (words []string) {
	found, ok := s.take(key)
	if !ok {
		return nil
	}
	items := strings.Split(found.value.Value, ",")
	if found.value.Kind != yaml.ScalarNode && found.value.Decode(&items) != nil {
		s.refuse(found.name, "is not a list of text. Write, for example, [one, two].")
	}
	for _, item := range items {
		if item = strings.TrimSpace(item); item != "" {
			words = append(words, item)
		}
	}
	return words
}

// dropRest lists what nothing has taken. It shows no value, since any may be a secret.
func (s settings) dropRest(otherwise string) {
	for _, key := range slices.Sorted(maps.Keys(s.left)) {
		if found := s.left[key]; !isEmpty(found.value) {
			why, known := noEquivalent[key]
			if !known {
				why = otherwise
			}
			s.dropped = append(s.dropped, omission{found.name, why})
		}
	}
}

// A report is all that there is to tell the user about a conversion.
type report struct {
	problems []string
	dropped  []omission
	notes    []string
}

type omission struct{ name, why string }

func (r *report) refuse(name, format string, args ...any) {
	r.problems = append(r.problems, name+" "+fmt.Sprintf(format, args...))
}

func (r *report) note(text string) {
	if !slices.Contains(r.notes, text) {
		r.notes = append(r.notes, text)
	}
}
