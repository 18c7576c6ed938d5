package agent

import "golang.org/x/sys/unix"

const (
	unreadRequest  = unix.TIOCINQ
	termiosRequest = unix.TCGETS
)

func flushInput(fd int) error { return unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCIFLUSH) }

// needsSignaller knows gVisor by a question that Linux answers at any master.
func needsSignaller(master int) bool {
	_, err := unix.IoctlGetInt(master, unix.TIOCGPGRP)
	return err != nil
}
