package prefix

import (
	"path"
	"strings"
	"testing"
)

func FuzzPrefix(f *testing.F) {
	for _, seed := range []string{"s3://acme/a/b/", "gs://a.b/é 'x", "abfss://data@acme.dfs.core.windows.net/w", "s3://acme/a/../b", "s3://acme//"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(p.String()); again != p || p.String() != strings.TrimSuffix(text, "/") {
			t.Errorf("%q became %q, then %q (%v)", text, p, again, err)
		}
		if path.Clean("/"+p.Path())+"/" != "/"+p.Path() || strings.ContainsAny(p.Bucket()+p.Path(), "*?$") {
			t.Errorf("%q covers more than one folder: %q", text, p.Path())
		}
	})
}
