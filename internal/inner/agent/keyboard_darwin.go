package agent

import "golang.org/x/sys/unix"

const (
	unreadRequest  = 0x4004667f // FIONREAD
	termiosRequest = unix.TIOCGETA
)

func flushInput(fd int) error { return unix.IoctlSetPointerInt(fd, unix.TIOCFLUSH, unix.TCIFLUSH) }

func needsSignaller(int) bool { return false }
