package packages

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestSpellingsOfOneSetAgree(t *testing.T) {
	want := []string{"polars[numpy,pandas]<2,>=1", "typing-extensions"}
	for _, line := range []string{
		"typing-extensions polars[numpy,pandas]<2,>=1",
		" Typing_Extensions,\r\nPolars [pandas, numpy] >= 1, <2,  typing.extensions\n",
	} {
		if got, err := Normalise(Split(line)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %q, %v", line, got, err)
		}
	}
}

func TestAPackageNameStaysText(t *testing.T) {
	for _, hostile := range []string{
		"--index-url=http://x", "-e .", "a\n--find-links x", "a @ http://x/a.whl", "./a", "a.whl", "a; rm -rf /", "$(id)", "a b", "", "git+https://x",
	} {
		if got, err := Normalise([]string{hostile}); err == nil {
			t.Errorf("%q passed as %q", hostile, got)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.StringOfN(rapid.RuneFrom([]rune("aB1aB1-._[],<=> \n/@;$")), 0, 12, -1).Draw(t, "line")
		words := Split(line)
		bare := strings.NewReplacer(" ", "", "\n", "", ",", "").Replace
		if bare(strings.Join(words, "")) != bare(line) {
			t.Fatalf("split into %q", words)
		}
		if once, err := Normalise(words); err == nil {
			twice, err := Normalise(once)
			if err != nil || !slices.Equal(once, twice) || strings.ContainsAny(strings.Join(once, ""), " \n/@;$") {
				t.Fatalf("got %q, then %q, %v", once, twice, err)
			}
		}
	})
}
