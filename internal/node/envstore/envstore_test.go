package envstore

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var digest = strings.Repeat("ab", 32)

func archive(headers ...tar.Header) *bytes.Buffer {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, header := range headers {
		_ = w.WriteHeader(&header)
		_, _ = w.Write(make([]byte, min(header.Size, 2000)))
	}
	_ = w.Close()
	return &packed
}

func TestAnEnvironmentIsUsedOnlyIfWhole(t *testing.T) {
	s := Store(t.TempDir())
	whole := archive(tar.Header{Name: "./", Typeflag: tar.TypeDir}, tar.Header{Name: "./run", Mode: 0o6777, Size: 2000}).Bytes()
	if err := s.Add(digest, bytes.NewReader(whole[:1500])); err == nil || s.Use(digest) {
		t.Fatalf("half of an archive gave %v", err)
	}
	for range 2 { // as by two nodes with shared storage
		if err := s.Add(digest, bytes.NewReader(whole)); err != nil || !s.Use(digest) {
			t.Fatal(err)
		}
	}
	left, _ := os.ReadDir(string(s))
	if info, err := os.Stat(s.Files(digest) + "/run"); err != nil || info.Mode() != 0o555 || len(left) != 1 {
		t.Errorf("got %v, %v and %v", info, err, left)
	}
}

func TestAHostileArchiveStaysInside(t *testing.T) {
	outside := t.TempDir()
	_ = os.WriteFile(outside+"/secret", nil, 0o600)
	for name, hostile := range map[string]*bytes.Buffer{
		"dots":      archive(tar.Header{Name: "../" + mark}),
		"absolute":  archive(tar.Header{Name: outside + "/x"}),
		"by a link": archive(tar.Header{Name: "l", Typeflag: tar.TypeSymlink, Linkname: outside}, tar.Header{Name: "l/x"}),
		"hard link": archive(tar.Header{Name: "l", Typeflag: tar.TypeLink, Linkname: outside + "/secret"}),
		"device":    archive(tar.Header{Name: "d", Typeflag: tar.TypeBlock}),
		"terabyte":  archive(tar.Header{Name: "big", Size: 1 << 40}),
	} {
		s := Store(t.TempDir())
		err := s.Add(digest, hostile)
		if there, _ := os.ReadDir(outside); err == nil || s.Use(digest) || len(there) != 1 {
			t.Errorf("%s: got %v, and %v outside", name, err, there)
		}
	}
	if err := Store(t.TempDir()).Add("../x", archive()); err == nil {
		t.Error("a path passed for a digest")
	}
}

func TestANegativeSizeMakesNoRoom(t *testing.T) {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, header := range []*tar.Header{{Name: "d", Typeflag: tar.TypeDir, Size: -1 << 40}, {Name: "big", Size: MaxBytes + 1}} {
		if err := w.WriteHeader(header); err != nil {
			t.Fatal(err)
		}
	}
	if err := Store(t.TempDir()).Add(digest, &packed); err == nil || !strings.Contains(err.Error(), "more than 8 GiB") {
		t.Errorf("got %v", err)
	}
}

func TestUnusedEnvironmentsAreRemoved(t *testing.T) {
	s, other := Store(t.TempDir()), strings.Repeat("cd", 32)
	long := time.Now().Add(-2 * Retention)
	for _, name := range []string{digest, other} {
		_ = s.Add(name, archive())
		_ = os.Chtimes(filepath.Join(string(s), name, mark), long, long)
	}
	s.Use(digest)
	if err := s.Prune(); err != nil || !s.Use(digest) || s.Use(other) {
		t.Errorf("got %v", err)
	}
}
