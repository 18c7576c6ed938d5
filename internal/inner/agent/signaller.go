package agent

import (
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A signaller signals a terminal's foreground job under gVisor. Its terminals send nothing at a change of size,
// its older ones nothing at Ctrl-C, and they name that job only to a process of their own session.
// So this program waits in the session too. It starts with the shell, since Ctrl-C must work when no process can be had.
type signaller struct{ orders, done *os.File }

const (
	signalArgument = "signal"
	terminalFD     = 5

	withSignaller = `GOMAXPROCS=1 "$0" ` + signalArgument + ` <&3 >&4 5>&2 2>&4 & exec "$1" 3<&- 4>&-`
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

// send reports false if the signaller has gone. It waits, so that keys typed after a Ctrl-C do not go to the job that it ends.
func (s *signaller) send(signal syscall.Signal) bool {
	const longest = 5 * time.Second
	_, _ = s.orders.SetDeadline(time.Now().Add(longest)), s.done.SetDeadline(time.Now().Add(longest))
	_, err := s.orders.Write([]byte{byte(signal)})
	if err == nil {
		_, _ = s.done.Read(make([]byte, 1))
	}
	return err == nil
}

func (s *signaller) resized() {
	if s != nil {
		go s.send(syscall.SIGWINCH)
	}
}

func (s *signaller) close() {
	if s != nil {
		_, _ = s.orders.Close(), s.done.Close()
	}
}

// obeySignaller is the process in the session.
func obeySignaller() {
	err := syscall.Setpgid(0, 0) // or it would signal itself with the shell
	for order := make([]byte, 1); err == nil; {
		if _, err = os.Stdin.Read(order); err == nil {
			_ = signalForeground(terminalFD, syscall.Signal(order[0]))
			_, err = os.Stdout.Write(order)
		}
	}
}

func signalForeground(terminal int, signal syscall.Signal) error {
	group, err := unix.IoctlGetInt(terminal, unix.TIOCGPGRP)
	if err != nil || group <= 1 {
		return err
	}
	return unix.Kill(-group, signal)
}
