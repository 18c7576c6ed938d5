package packages

import (
	"slices"
	"strings"
	"testing"
)

func FuzzRequirements(f *testing.F) {
	for _, seed := range []string{"Polars [pandas, numpy] >= 1, <2,  typing.extensions", "a===1.*+b!2 b~=1", "-e . a.whl", "a@http://x", "a\n--b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		for _, typed := range [][]string{{line}, Split(line)} {
			spelled, err := Normalise(typed)
			if err != nil {
				continue
			}
			if again, err := Normalise(Split(strings.Join(spelled, " "))); !slices.Equal(again, spelled) {
				t.Errorf("%q became %q (%v)", spelled, again, err)
			}
			for _, one := range spelled {
				if strings.HasPrefix(one, "-") || strings.ContainsAny(one, " \t\r\n/\\@:;$#'\"") {
					t.Errorf("%q is more than a package", one)
				}
			}
		}
	})
}
