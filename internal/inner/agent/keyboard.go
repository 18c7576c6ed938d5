package agent

import (
	"bytes"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandhub/sandhub/internal/inner/tty"
)

const (
	// mostWaiting bounds the keys that wait for a program to read them.
	mostWaiting = 1 << 20

	// stallTime is how long a program may read nothing before keys beyond that are dropped.
	stallTime = 2 * time.Second

	ctrlC    = "\x03"
	pasteEnd = "\x1b[201~"
)

// A keyboard types into a terminal. It holds what that will not take yet, so that a Ctrl-C can pass it.
type keyboard struct {
	master    *os.File
	terminal  string     // its path
	signaller *signaller // nil if the kernel signals

	mu       sync.Mutex
	moved    sync.Cond
	waiting  []byte
	movedAt  time.Time // when the terminal last took any
	draining bool
}

func newKeyboard(master *os.File, terminal string, signaller *signaller) *keyboard {
	k := &keyboard{master: master, terminal: terminal, signaller: signaller}
	k.moved.L = &k.mu
	return k
}

// press reports false if it has dropped the keys.
func (k *keyboard) press(keys []byte) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(keys) == 1 && k.signalInKernelsPlace(keys[0]) {
		return true
	} else if string(keys) == ctrlC && k.mayBeClogged() {
		keys = append(k.discard(), ctrlC...)
	}
	for len(k.waiting)+len(keys) > mostWaiting {
		left := time.Until(k.movedAt.Add(stallTime))
		if left <= 0 {
			return false
		}
		timer := time.AfterFunc(left, k.wake)
		k.moved.Wait()
		timer.Stop()
	}
	if len(k.waiting) == 0 {
		k.movedAt = time.Now()
	}
	k.waiting = append(k.waiting, keys...)
	if tty.Control(k.master, func(fd int) error { k.flush(fd); return nil }) != nil {
		k.waiting = nil // it is closed
	}
	if len(k.waiting) > 0 && !k.draining {
		k.draining = true
		go k.drain()
	}
	return true
}

func (k *keyboard) wake() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.moved.Broadcast()
}

// flush needs k.mu. It writes what the terminal takes at once.
func (k *keyboard) flush(fd int) {
	for len(k.waiting) > 0 {
		n, err := syscall.Write(fd, k.waiting)
		switch {
		case errors.Is(err, syscall.EINTR):
			continue
		case errors.Is(err, syscall.EAGAIN) || (err == nil && n == 0):
			return
		case err != nil:
			n = len(k.waiting)
		}
		k.waiting, k.movedAt = k.waiting[n:], time.Now()
		k.moved.Broadcast()
	}
	k.waiting = nil
}

func (k *keyboard) drain() {
	raw, err := k.master.SyscallConn()
	if err == nil {
		err = raw.Write(func(fd uintptr) (done bool) {
			k.mu.Lock()
			defer k.mu.Unlock()
			k.flush(int(fd))
			k.draining = len(k.waiting) > 0
			return !k.draining
		})
	}
	if err != nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.waiting, k.draining = nil, false
		k.moved.Broadcast()
	}
}

// mayBeClogged also knows of keys that wait in the kernel, which looks at none once a program has 4 KiB to read.
// Its count of those lags behind a write, so that is not relied on where Ctrl-C would discard them anyway.
func (k *keyboard) mayBeClogged() bool {
	const nearlyFull = 2 << 10
	clogged := len(k.waiting) > 0
	k.withTerminal(func(fd int) {
		unread, _ := unix.IoctlGetInt(fd, unreadRequest)
		modes, err := unix.IoctlGetTermios(fd, termiosRequest)
		discards := err == nil && modes.Lflag&(unix.ISIG|unix.NOFLSH) == unix.ISIG && modes.Cc[unix.VINTR] == ctrlC[0]
		clogged = clogged || discards || unread >= nearlyFull
	})
	return clogged
}

// signalInKernelsPlace reports whether a key stood for a signal, which has then been sent.
func (k *keyboard) signalInKernelsPlace(key byte) bool {
	if k.signaller == nil || key == 0 || key >= ' ' {
		return false
	}
	var signal syscall.Signal
	k.withTerminal(func(fd int) {
		modes, err := unix.IoctlGetTermios(fd, termiosRequest)
		if err != nil || modes.Lflag&unix.ISIG == 0 {
			return
		}
		signal = map[byte]syscall.Signal{modes.Cc[unix.VINTR]: syscall.SIGINT, modes.Cc[unix.VQUIT]: syscall.SIGQUIT, modes.Cc[unix.VSUSP]: syscall.SIGTSTP}[key]
		if signal == 0 {
			return
		}
		if k.discard(); modes.Lflag&unix.ECHO != 0 {
			_, _ = unix.Write(fd, []byte{'^', key + '@'})
		}
	})
	return signal != 0 && k.signaller.send(signal)
}

// discard drops all keys that wait. It returns the end of a paste among them, without which an editor would take all that follows for the paste.
func (k *keyboard) discard() (kept []byte) {
	if bytes.Contains(k.waiting, []byte(pasteEnd)) {
		kept = []byte(pasteEnd)
	}
	k.waiting = nil
	k.moved.Broadcast()
	k.withTerminal(func(fd int) {
		// gVisor cannot flush, and gives a line to be read only once it has ended.
		if flushInput(fd) != nil && readAway(fd) {
			if modes, err := unix.IoctlGetTermios(fd, termiosRequest); err == nil && modes.Lflag&unix.ICANON != 0 {
				_ = tty.Control(k.master, func(master int) error { _, err := unix.Write(master, []byte("\n")); return err })
				readAway(fd)
			}
		}
	})
	return kept
}

// readAway reports whether there was anything.
func readAway(fd int) (some bool) {
	for buffer := make([]byte, 4<<10); ; some = true {
		if n, _ := unix.Read(fd, buffer); n <= 0 {
			return some
		}
	}
}

func (k *keyboard) withTerminal(do func(fd int)) {
	if fd, err := unix.Open(k.terminal, unix.O_RDWR|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0); err == nil {
		defer unix.Close(fd)
		do(fd)
	}
}
