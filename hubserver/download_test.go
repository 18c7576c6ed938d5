package hubserver_test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// namesIn returns an error unless the archive is whole.
func namesIn(download io.Reader) (names []string, err error) {
	plain, err := gzip.NewReader(download)
	for archive := tar.NewReader(plain); err == nil; {
		var entry *tar.Header
		if entry, err = archive.Next(); err == nil && entry.Typeflag != tar.TypeDir {
			names = append(names, entry.Name)
		} else if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, plain)
			return slices.Sorted(slices.Values(names)), err
		}
	}
	return nil, err
}

func TestADownloadIsWholeOrFails(t *testing.T) {
	const noise = "head -c 300000 /dev/urandom >noise"
	for name, c := range map[string]struct {
		before, tar string
		status      int
		names       []string // nil if it fails
	}{
		"plain":               {before: "touch a 'b\n€'", status: 200, names: []string{"./a", "./b\n€"}},
		"an unreadable file":  {before: "echo >a; echo >b; chmod 0 b", status: 200, names: []string{"./a", "./sandhub-missing-files.txt"}},
		"the storage key":     {before: "mkdir -p .duckdb/stored_secrets .sandhub; touch a .duckdb/stored_secrets/sandhub.duckdb_secret .sandhub/aws.json", status: 200, names: []string{"./a"}},
		"no tar":              {tar: "exit 127", status: 502},
		"tar says nothing":    {tar: "exit 1", status: 502},
		"tar says nonsense":   {tar: "exec yes", status: 502},
		"found to be too big": {before: "dd of=big bs=1048576 seek=9000 count=0 2>/dev/null", status: 413},
		"tar was killed":      {before: noise, tar: `$real "$@" | head -c 200000; exit 137`, status: 200},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				runner := newFolders(t)
				h := hubtest.Start(t, hubtest.Options{Runner: runner, Config: twoWorkshops})
				guest := h.Join()
				if runner.sh(t, c.before); c.tar != "" {
					runner.replaceTar(t, c.tar)
				}
				resp, err := guest.Client.Get(h.URL + "/hub/download")
				must(t, err)
				defer resp.Body.Close()
				if names, err := namesIn(resp.Body); resp.StatusCode != c.status || (err == nil) != (c.names != nil) || (err == nil && !slices.Equal(names, c.names)) {
					t.Errorf("got %d, %q, %v", resp.StatusCode, names, err)
				}
			})
		})
	}
}
