package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup copies the database in dir, which a hub may be using, to a new file.
func Backup(dir, file string) error { return copyDatabase(filepath.Join(dir, FileName), file) }

// Restore makes a backup the database of dir, which must have none.
func Restore(file, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	target := filepath.Join(dir, FileName)
	// SQLite would apply an old log to the new database.
	for _, path := range []string{target, target + "-wal"} {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s is in the way. Stop the hub, and move %s* elsewhere", path, target)
		}
	}
	return copyDatabase(file, target)
}

// copyDatabase leaves no file behind unless it is whole.
func copyDatabase(from, to string) (err error) {
	if _, err := os.Stat(from); err != nil {
		return err
	}
	db, err := connect(from, "&mode=ro")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := db.QueryRow(`SELECT id FROM hub`).Scan(new(string)); err != nil {
		return fmt.Errorf("%s is not a hub's database: %w", from, err)
	}
	partial, err := os.CreateTemp(filepath.Dir(to), ".sandhub-*")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, partial.Close(), os.Remove(partial.Name())) }()
	if _, err := db.Exec(`VACUUM INTO ?`, partial.Name()); err != nil {
		return fmt.Errorf("copying %s: %w", from, err)
	}
	if err := forgetPool(partial.Name()); err != nil {
		return fmt.Errorf("copying %s: %w", from, err)
	}
	if err := partial.Sync(); err != nil {
		return err
	}
	if err := os.Link(partial.Name(), to); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists. Name a new file", to)
	} else if err != nil {
		return err
	}
	return nil
}

// forgetPool makes orphans of the warm pool's members. They may be handed out
// after the copy is made, and a hub restored from it would hand them out again.
func forgetPool(path string) error {
	db, err := connect(path, "")
	if err != nil {
		return err
	}
	_, err = db.Exec(`DELETE FROM sandboxes WHERE workshop = '' AND use ->> 'user' IS NULL AND use ->> 'shared' IS NULL AND state != 'ended'`)
	return errors.Join(err, db.Close())
}
