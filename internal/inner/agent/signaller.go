package agent

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A signaller signals a terminal's foreground job under gVisor. Its terminals send nothing at a change of size,
// its older ones nothing at Ctrl-C, and they name that job only to a process of their own session.
// So a small shell waits in the session, and runs this program for each signal.
type signaller struct {
	mu            sync.Mutex
	orders, done  *os.File
	resizePending atomic.Bool
}

const (
	signalArgument = "signal"

	withSignaller = `{ trap '' HUP INT QUIT TSTP; while read -r n; do "$0" ` + signalArgument + ` "$n"; echo; done; } <&3 >&4 & exec "$1" 3<&- 4>&-`
)

// addSignaller rewrites a shell's command. The caller closes its ExtraFiles.
func addSignaller(cmd *exec.Cmd, program string) (*signaller, error) {
	ordersIn, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	done, doneOut, err := os.Pipe()
	if err != nil {
		_, _ = ordersIn.Close(), orders.Close()
		return nil, err
	}
	sh := exec.Command("sh", "-c", withSignaller, program, cmd.Args[0])
	cmd.Path, cmd.Args, cmd.Err, cmd.ExtraFiles = sh.Path, sh.Args, sh.Err, []*os.File{ordersIn, doneOut}
	return &signaller{orders: orders, done: done}, nil
}

// send waits, so that keys typed after a Ctrl-C do not go to the job that it ends.
func (s *signaller) send(signal syscall.Signal) {
	const longest = 5 * time.Second
	s.mu.Lock()
	defer s.mu.Unlock()
	if signal == syscall.SIGWINCH {
		s.resizePending.Store(false)
	}
	_, _ = s.orders.SetDeadline(time.Now().Add(longest)), s.done.SetDeadline(time.Now().Add(longest))
	if _, err := fmt.Fprintln(s.orders, int(signal)); err == nil {
		_, _ = s.done.Read(make([]byte, 64))
	}
}

// resized does not wait, and sends one signal for all the changes that come meanwhile.
func (s *signaller) resized() {
	if s != nil && !s.resizePending.Swap(true) {
		go s.send(syscall.SIGWINCH)
	}
}

func (s *signaller) close() {
	if s != nil {
		_, _ = s.orders.Close(), s.done.Close()
	}
}

// signalOwnTerminal is what the waiting shell runs.
func signalOwnTerminal(number string) {
	if signal, err := strconv.Atoi(number); err == nil {
		_ = signalForeground(unix.Stderr, syscall.Signal(signal))
	}
}

func signalForeground(terminal int, signal syscall.Signal) error {
	group, err := unix.IoctlGetInt(terminal, unix.TIOCGPGRP)
	if err != nil || group <= 1 {
		return err
	}
	return unix.Kill(-group, signal)
}
