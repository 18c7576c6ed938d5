package profile

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/distribution/reference"
)

// A Setting is one field of a profile, in the one spelling that equal values share.
type Setting struct {
	Field   string // such as "memory", "app.port" or "env.TZ"
	Value   string // empty if it is unset and has no fixed default
	Default bool
}

// Shapes reports whether the setting is part of a sandbox, and so of the version.
func (s Setting) Shapes() bool { return Shapes(s.Field) }

// Secret reports whether the value must stay off pages and out of logs.
func (s Setting) Secret() bool { return strings.HasPrefix(s.Field, "env.") }

// Hides reports whether users are not to be shown a field, such as "app.port".
func (p *Profile) Hides(field string) bool {
	outer, _, _ := strings.Cut(field, ".")
	return slices.Contains(p.Spec.Hidden, outer)
}

// Settings lists every field. Versions hash these spellings, so they are fixed.
func (p *Profile) Settings() []Setting { return settingsOfAll("", p.fields()) }

// version leaves defaults out, so a new field changes nothing while it is unset.
func (p *Profile) version() string {
	var lines []string
	for _, s := range p.Settings() {
		if s.Shapes() && !s.Default {
			lines = append(lines, fmt.Sprintf("%s=%d:%s\n", s.Field, len(s.Value), s.Value))
		}
	}
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "")))
	return hex.EncodeToString(sum[:6])
}

func when(condition bool, value string) string {
	if condition {
		return value
	}
	return ""
}

func formatImage(image string) string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return image
	}
	return strings.TrimSuffix(reference.FamiliarString(named), ":latest")
}

// formatCommand quotes as a shell would, so that no two commands look the same.
func formatCommand(command []string) string {
	words := make([]string, len(command))
	for i, arg := range command {
		words[i] = arg
		if arg == "" || strings.ContainsAny(arg, " \t\n'\"\\") {
			words[i] = quote(arg)
		}
	}
	return strings.Join(words, " ")
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func formatDuration(d time.Duration) string {
	switch {
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) + "s"
}

func formatSet(items []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(items))), ", ")
}
