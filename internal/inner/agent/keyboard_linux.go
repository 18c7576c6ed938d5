package agent

import "golang.org/x/sys/unix"

const unreadRequest = unix.TIOCINQ

// discardInput reads it away if it must, since gVisor cannot flush a terminal.
func discardInput(fd int) {
	if unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCIFLUSH) == nil {
		return
	}
	for buffer := make([]byte, 4<<10); ; {
		if n, _ := unix.Read(fd, buffer); n <= 0 {
			return
		}
	}
}
