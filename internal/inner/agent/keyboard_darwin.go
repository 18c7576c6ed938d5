package agent

import "golang.org/x/sys/unix"

// unreadRequest is FIONREAD.
const unreadRequest = 0x4004667f

func discardInput(fd int) { _ = unix.IoctlSetPointerInt(fd, unix.TIOCFLUSH, unix.TCIFLUSH) }
