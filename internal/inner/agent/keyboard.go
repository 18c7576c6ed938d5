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
	master   *os.File
	terminal string // its path

	mu       sync.Mutex
	moved    sync.Cond
	waiting  []byte
	movedAt  time.Time // when the terminal last took any
	draining bool
}

func newKeyboard(master *os.File, terminal string) *keyboard {
	k := &keyboard{master: master, terminal: terminal}
	k.moved.L = &k.mu
	return k
}

// press reports false if it has dropped the keys.
func (k *keyboard) press(keys []byte) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if string(keys) == ctrlC && k.isClogged() {
		keys = k.unclog()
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

// isClogged also knows of keys that wait in the kernel, which looks at none once a program has 4 KiB to read.
func (k *keyboard) isClogged() bool {
	const nearlyFull = 2 << 10
	clogged := len(k.waiting) > 0
	k.withTerminal(func(fd int) {
		unread, _ := unix.IoctlGetInt(fd, unreadRequest)
		clogged = clogged || unread >= nearlyFull
	})
	return clogged
}

// unclog discards all keys that wait, and returns those that are to take their place.
func (k *keyboard) unclog() []byte {
	keys := []byte(ctrlC)
	if bytes.Contains(k.waiting, []byte(pasteEnd)) { // or an editor would take all that follows for the paste
		keys = []byte(pasteEnd + ctrlC)
	}
	k.waiting = nil
	k.moved.Broadcast()
	k.withTerminal(discardInput)
	return keys
}

func (k *keyboard) withTerminal(do func(fd int)) {
	if fd, err := unix.Open(k.terminal, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0); err == nil {
		defer unix.Close(fd)
		do(fd)
	}
}

func (k *keyboard) signalForeground(signal syscall.Signal) {
	_ = tty.Control(k.master, func(fd int) error {
		group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
		if err != nil || group <= 1 {
			return err
		}
		return unix.Kill(-group, signal)
	})
}
