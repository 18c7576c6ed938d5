package envstore

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Each line of the input is an entry: its type, its name, and what it links to.
func FuzzUnpack(f *testing.F) {
	f.Add("5 a\n0 a/b\n1 c a/b\n2 d a")
	f.Add("2 up ..\n0 up/escaped")
	f.Add("2 up ../outside\n5 up\n1 hard ../outside")
	f.Fuzz(func(t *testing.T, entries string) {
		// Deep enough that no input can climb out of the test's own folder.
		const depth = 4
		if strings.Count(entries, "..") > depth-1 || strings.Contains(entries, " /") {
			return
		}
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		for line := range strings.Lines(entries) {
			if words := append(strings.Fields(line), ""); len(words) > 2 {
				_ = w.WriteHeader(&tar.Header{Typeflag: words[0][0], Name: words[1], Linkname: words[2], Mode: 0o6777})
			}
		}
		_ = w.Close()

		top := t.TempDir()
		dir := filepath.Join(top, strings.Repeat("in/", depth))
		if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
			t.Fatal(err)
		}
		_ = unpack(dir, &archive)
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
			info, err := entry.Info()
			if err != nil || strings.HasPrefix(dir+"/", path+"/") {
				return nil
			}
			if mode := info.Mode(); !strings.HasPrefix(path, dir+"/") || (mode&^0o555 != 0 && mode != fs.ModeDir|0o755 && mode.Type() != fs.ModeSymlink) {
				t.Errorf("it made %s as %v", path, mode)
			}
			return nil
		})
	})
}
