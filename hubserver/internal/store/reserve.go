package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/sandhub/sandhub/hubserver/api"
)

const (
	reserveSize = 4 << 20
	reserveStep = 128 << 10

	// leastRoom must be free for new work. SQLite reuses its log, so it may go on
	// writing to a disk on which nothing else can.
	leastRoom = 1 << 20
)

var errFull = &api.Error{
	Status: http.StatusInsufficientStorage,
	Detail: "The hub's disk is full, so it takes on nothing new. What is running goes on. Ask whoever runs the hub to make room, and try again.",
}

// A reserve is a file that holds room on the data disk for what the hub has
// already taken on: ends, logouts and their records.
type reserve struct {
	log *slog.Logger

	mu   sync.Mutex
	file *os.File
	size int64
	full bool // as the log last told
}

func (r *reserve) open(path string) (err error) {
	if r.file, err = os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return err
	}
	info, err := r.file.Stat()
	if err == nil {
		r.size = info.Size()
	}
	return err
}

// CheckRoom refuses new work while the data disk is full.
func (s *Store) CheckRoom() error {
	r := &s.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.refill()
	if full := isFull(err); full != r.full {
		if r.full = full; full {
			r.log.Error("the data disk is full: new work is refused until there is room", "reserve", r.file.Name())
		} else {
			r.log.Info("the data disk has room again")
		}
	}
	if r.full {
		return errFull
	} else if err != nil {
		return fmt.Errorf("writing the hub's reserve: %w", err)
	}
	return nil
}

func (r *reserve) refill() error {
	var disk syscall.Statfs_t
	// Some network file systems report no size at all.
	if syscall.Fstatfs(int(r.file.Fd()), &disk) == nil && disk.Blocks > 0 && int64(disk.Bavail*uint64(disk.Bsize)) < leastRoom+reserveSize-r.size {
		return syscall.ENOSPC
	}
	if r.size >= reserveSize {
		return nil
	}
	noise := make([]byte, reserveStep) // zeros take no room on a disk that compresses
	_, _ = rand.Read(noise)
	for r.size < reserveSize {
		n, err := r.file.WriteAt(noise[:min(reserveStep, reserveSize-r.size)], r.size)
		if r.size += int64(n); err != nil {
			return err
		}
	}
	return nil
}

// retryWithRoom repeats a write that finds the disk full, each time with a little more
// room. Whatever filled the disk would take the whole reserve if it came free at once.
func (r *reserve) retryWithRoom(write func() error) error {
	for {
		if err := write(); !isFull(err) {
			return err
		} else if !r.shrink() {
			return fmt.Errorf("%w (%w)", errFull, err)
		}
	}
}

func (r *reserve) shrink() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	smaller := max(0, r.size-reserveStep)
	if r.size == 0 || r.file.Truncate(smaller) != nil {
		return false
	}
	r.size = smaller
	return true
}

func isFull(err error) bool {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() == sqlite3.SQLITE_FULL || failure.Code() == sqlite3.SQLITE_IOERR_SHMSIZE
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
