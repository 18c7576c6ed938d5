// Package tty opens pseudo-terminals that Go's poller can wait on.
package tty

import (
	"errors"
	"fmt"
	"os"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Open returns a terminal of a size, and its master, whose reads and writes end with Close or a deadline.
func Open(cols, rows uint16) (master, terminal *os.File, err error) {
	blocking, terminal, err := pty.Open()
	if err != nil {
		return nil, nil, fmt.Errorf("open a terminal: %w", err)
	}
	defer blocking.Close()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
		master = os.NewFile(uintptr(fd), blocking.Name())
		err = errors.Join(err, SetSize(terminal, cols, rows))
	}
	if err != nil {
		_, _ = master.Close(), terminal.Close()
		return nil, nil, fmt.Errorf("open a terminal: %w", err)
	}
	return master, terminal, nil
}

// SetSize is pty.Setsize made safe against a concurrent Close.
func SetSize(terminal *os.File, cols, rows uint16) error {
	return Control(terminal, func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: cols})
	})
}

// Control calls do with the file's descriptor, which it leaves non-blocking.
func Control(file *os.File, do func(fd int) error) (err error) {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { err = do(int(fd)) }); closed != nil {
		return closed
	}
	return err
}
