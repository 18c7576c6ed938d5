// Package envstore keeps unpacked environments in a folder, each named by its
// digest. The folder may be shared between machines.
package envstore

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

const (
	// NodeRoot is where a node keeps them. The runtime wrapper mounts from nowhere else.
	NodeRoot Store = "/var/lib/sandhub-environments"

	// Retention is short, since the hub can send an environment again.
	Retention = 24 * time.Hour

	// MaxBytes bounds an environment, packed or not.
	MaxBytes = 8 << 30

	mark = "complete" // beside the files, where no archive can put it
)

// A Store is the folder.
type Store string

var validDigest = regexp.MustCompile(`^[0-9a-f]{64}$`)

// CheckDigest refuses a name that could lead out of the folder.
func CheckDigest(digest string) error {
	if !validDigest.MatchString(digest) {
		return fmt.Errorf("%.80q is not the digest of an environment", digest)
	}
	return nil
}

// Files returns the folder that a sandbox is given.
func (s Store) Files(digest string) string { return filepath.Join(string(s), digest, "files") }

// Use reports whether an environment is complete, and keeps it from being pruned for a while.
func (s Store) Use(digest string) bool {
	now := time.Now()
	return CheckDigest(digest) == nil && os.Chtimes(filepath.Join(string(s), digest, mark), now, now) == nil
}

// Add unpacks a tar archive. It becomes visible whole or not at all, and if
// another machine is quicker, that one's copy stands.
func (s Store) Add(digest string, archive io.Reader) (err error) {
	if err := errors.Join(CheckDigest(digest), os.MkdirAll(string(s), 0o700)); err != nil {
		return err
	}
	partial, err := os.MkdirTemp(string(s), "partial-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(partial)) }()
	if err := unpack(filepath.Join(partial, "files"), archive); err != nil {
		return fmt.Errorf("unpacking the environment: %w", err)
	}
	if err := seal(partial); err != nil || s.Use(digest) {
		return err
	}
	final := filepath.Join(string(s), digest)
	if err = os.Rename(partial, final); err != nil && !s.Use(digest) {
		return errors.Join(os.RemoveAll(final), os.Rename(partial, final)) // a prune was cut short
	}
	return nil
}

// seal writes the mark once all else is on the disk.
func seal(dir string) error {
	if err := flush(dir); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, mark), nil, 0o600)
}

// Prune removes what has not been used within the Retention.
func (s Store) Prune() error {
	entries, err := os.ReadDir(string(s))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		dir := filepath.Join(string(s), entry.Name())
		info, unmarked := os.Stat(filepath.Join(dir, mark))
		if unmarked != nil {
			info, _ = entry.Info()
		}
		if info != nil && entry.IsDir() && time.Since(info.ModTime()) > Retention {
			_ = os.Remove(filepath.Join(dir, mark))
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	return err
}
