package inner

import (
	"strings"
	"unicode"
)

// Printable cuts an agent's text short, and takes out what would act on a terminal.
func Printable(text string, most int) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return unicode.ReplacementChar
		}
		return r
	}, text[:min(len(text), most)])
}

// ValidShellName reports whether name is 1 to 32 letters, digits, dots, dashes and underscores.
func ValidShellName(name string) bool {
	return name != "" && len(name) <= 32 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-") == ""
}
