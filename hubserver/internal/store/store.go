// Package store is the hub's SQLite database: who owns what. It is read at
// start, and written before a change is acknowledged.
package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite"
)

//go:embed migrations/*.sql
var migrations embed.FS

// FileName is the database's name in the data folder.
const FileName = "sandhub.db"

// A Store is an open database. Its writes take no context: a caller that leaves
// must not leave it unclear whether one was made.
type Store struct {
	HubID  string // tells this hub's sandboxes from another's
	Secret []byte

	db      *sql.DB // the one writer
	readers *sql.DB // which never hold it up
	lock    *os.File
	reserve reserve
}

// Open opens or creates the database in dir, and migrates it.
func Open(dir string, log *slog.Logger) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the data folder: %w", err)
	}
	lock, err := os.OpenFile(filepath.Join(dir, "hub.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("opening the data folder: %w", err)
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("another hub is using the data folder %s: stop it, or choose another folder", dir), lock.Close())
	}
	s := &Store{lock: lock, reserve: reserve{log: log}}
	if err := s.open(dir); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the database in %s: %w", dir, err), s.Close())
	}
	return s, nil
}

func (s *Store) open(dir string) error {
	if err := s.reserve.open(filepath.Join(dir, "reserve")); err != nil {
		return err
	}
	path := filepath.Join(dir, FileName)
	// SQLite would make it readable by all, and it holds the workshops' keys.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	if s.db, err = connect(path, "&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"); err != nil {
		return err
	}
	if err := s.reserve.retryWithRoom(s.migrate); err != nil {
		return err
	}
	if s.readers, err = connect(path, "&_pragma=query_only(true)"); err != nil {
		return err
	}
	s.readers.SetMaxOpenConns(3)
	return s.db.QueryRow(`SELECT id, secret FROM hub`).Scan(&s.HubID, &s.Secret)
}

func connect(path, options string) (*sql.DB, error) {
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: path}).EscapedPath()+"?_pragma=busy_timeout(5000)"+options)
	if err == nil {
		db.SetMaxOpenConns(1)
	}
	return db, err
}

func (s *Store) migrate() error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.db, files)
	if err != nil {
		return err
	}
	current, latest, err := provider.GetVersions(context.Background())
	if err != nil {
		return err
	}
	if current > latest {
		return fmt.Errorf("a newer sandhub wrote it (format %d; this one knows up to %d). Run that release again", current, latest)
	}
	_, err = provider.Up(context.Background())
	return err
}

// Close closes the database and frees the data folder.
func (s *Store) Close() error {
	var err error
	for _, db := range []*sql.DB{s.readers, s.db} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	if s.reserve.file != nil {
		err = errors.Join(err, s.reserve.file.Close())
	}
	return errors.Join(err, s.lock.Close())
}

// exec writes even to a full disk, for as long as the reserve lasts.
func (s *Store) exec(statement string, args ...any) error {
	err := s.reserve.retryWithRoom(func() error {
		_, err := s.db.Exec(statement, args...)
		if isFull(err) {
			// Once the log is copied to the database, SQLite writes over it instead of growing it.
			_, _ = s.db.Exec(`PRAGMA wal_checkpoint`)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("writing the hub's database: %w", err)
	}
	return nil
}

// execNew is for new work, which gets none of the reserve.
func (s *Store) execNew(statement string, args ...any) error {
	if err := s.CheckRoom(); err != nil {
		return err
	}
	return s.exec(statement, args...)
}

// query scans each row into the places that columns names.
func query[T any](s *Store, columns func(*T) []any, statement string, args ...any) ([]T, error) {
	rows, err := s.readers.Query(statement, args...)
	if err != nil {
		return nil, fmt.Errorf("reading the hub's database: %w", err)
	}
	defer func() { _ = rows.Close() }()
	var all []T
	for rows.Next() {
		var row T
		if err := rows.Scan(columns(&row)...); err != nil {
			return nil, fmt.Errorf("reading the hub's database: %w", err)
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

func first[T any](rows []T, err error) (*T, error) {
	if len(rows) == 0 {
		return nil, err
	}
	return &rows[0], err
}

// jsonColumn reads and writes a value as JSON text.
type jsonColumn[T any] struct{ value *T }

func asJSON[T any](value *T) jsonColumn[T] { return jsonColumn[T]{value} }

func (c jsonColumn[T]) Value() (driver.Value, error) {
	encoded, err := json.Marshal(c.value)
	return string(encoded), err
}

func (c jsonColumn[T]) Scan(column any) error {
	text, _ := column.(string)
	return json.Unmarshal([]byte(text), c.value)
}

// millis reads and writes a time as Unix milliseconds, with 0 for the zero time.
type millis struct{ value *time.Time }

func (c millis) Value() (driver.Value, error) {
	if c.value.IsZero() {
		return int64(0), nil
	}
	return c.value.UnixMilli(), nil
}

func (c millis) Scan(column any) error {
	if number, _ := column.(int64); number != 0 {
		*c.value = time.UnixMilli(number).UTC()
	}
	return nil
}
