package identity

import (
	"strings"
	"testing"
	"unicode"
)

func FuzzUser(f *testing.F) {
	for _, seed := range []string{" Ada@Example.org ", "auth0|1", "İ", "a/b", "a\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		name, err := User(typed)
		if err != nil {
			return
		}
		if again, err := User(name); again != name || strings.ContainsAny(name, `/\ ",`) || strings.ContainsFunc(name, unicode.IsControl) {
			t.Errorf("%q is %q, which is %q (%v)", typed, name, again, err)
		}
	})
}
