package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/sandhub/sandhub/internal/sandbox"
)

func (s *streams) attachTerminal(cmd *exec.Cmd, command sandbox.Command) error {
	blocking, tty, err := pty.Open()
	if err != nil {
		return fmt.Errorf("open a terminal: %w", err)
	}
	defer blocking.Close()
	s.theirs = append(s.theirs, tty)
	master, err := interruptible(blocking)
	if err != nil {
		return fmt.Errorf("open a terminal: %w", err)
	}
	s.ours = append(s.ours, master)
	if err := setSize(tty, command.Terminal.Size); err != nil {
		return fmt.Errorf("set the terminal's size: %w", err)
	}

	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr.Setctty = true
	cmd.Env = append(cmd.Env, "TERM=xterm-256color")

	if command.Stdin != nil {
		go func() { _, _ = io.Copy(master, command.Stdin) }()
	}
	if command.Stdout == nil {
		command.Stdout = io.Discard
	}
	s.copyOutput(command.Stdout, master)
	go s.followSizes(master, command.Terminal.Resize)
	return nil
}

func (s *streams) followSizes(master *os.File, sizes <-chan sandbox.Size) {
	for {
		select {
		case size, open := <-sizes:
			if !open {
				return
			}
			_ = setSize(master, size) // fails only once the terminal is closed
		case <-s.closed:
			return
		}
	}
}

// interruptible returns a copy of file whose reads end with Close or a deadline.
func interruptible(file *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

// setSize is pty.Setsize made safe against a concurrent Close.
func setSize(terminal *os.File, size sandbox.Size) (err error) {
	raw, err := terminal.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) {
		err = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Cols})
	}); closed != nil {
		return closed
	}
	return err
}
