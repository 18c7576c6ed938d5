package agent

import (
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/inner/history"
	"github.com/sandhub/sandhub/internal/inner/tty"
)

const (
	readSize = 32 << 10

	// patience is how long output waits for the quickest viewer. Then it goes on without them.
	patience = 2 * time.Second
)

// A shell is a process on a terminal, which any number of viewers show.
type shell struct {
	name, id  string
	process   *os.Process
	master    *os.File
	keyboard  *keyboard
	signaller *signaller // or nil
	reaped    atomic.Bool

	mu      sync.Mutex
	changed sync.Cond
	history *history.History
	viewers []*viewer // the last one leads: the terminal has its size, and it answers questions
	size    inner.Size
	ended   bool
}

func (a *Agent) startShell(name string, size inner.Size) (*shell, error) {
	program := "bash"
	if _, err := exec.LookPath(program); err != nil {
		program = "sh"
	}
	master, terminal, err := tty.Open(size.Cols, size.Rows)
	if err != nil {
		return nil, err
	}
	defer terminal.Close()
	cmd := exec.Command(program)
	if _, err := os.Stat(a.WorkDir); err == nil { // its owner may have removed it
		cmd.Dir = a.WorkDir
	}
	cmd.Env = append(slices.Clone(a.Env), "TERM=xterm-256color")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	var signals *signaller
	err = tty.Control(master, func(fd int) (err error) {
		if a.Program != "" && needsSignaller(fd) {
			signals, err = addSignaller(cmd, a.Program)
		}
		return err
	})
	if err == nil {
		err = cmd.Start()
	}
	for _, file := range cmd.ExtraFiles {
		_ = file.Close()
	}
	if err != nil {
		_ = master.Close()
		signals.close()
		return nil, err
	}
	s := &shell{
		name: name, id: strconv.FormatUint(rand.Uint64(), 36), process: cmd.Process, master: master,
		keyboard: newKeyboard(master, terminal.Name(), signals), signaller: signals, history: history.New(), size: size,
	}
	s.changed.L = &s.mu
	return s, nil
}

// run calls ended before it tells the viewers, who may at once ask for a new shell of the same name.
func (s *shell) run(ended func()) {
	go s.reap()
	s.readOutput()
	_ = s.master.Close()
	s.signaller.close()
	ended()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.changed.Broadcast()
}

// lastWords is how long output may pause once the shell has exited. A job under nohup can keep the terminal open for ever.
const lastWords = 100 * time.Millisecond

// reap waits without a thread, since each counts against the sandbox's limit on processes.
func (s *shell) reap() {
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	defer signal.Stop(exits)
	for {
		if pid, err := syscall.Wait4(s.process.Pid, nil, syscall.WNOHANG, nil); pid > 0 || errors.Is(err, syscall.ECHILD) {
			break
		}
		<-exits
	}
	s.mu.Lock()
	s.reaped.Store(true)
	_ = s.process.Release()
	s.mu.Unlock()
	_ = s.master.SetReadDeadline(time.Now().Add(lastWords))
}

func (s *shell) readOutput() {
	const mostAfterExit = 64 // reads, which is more than a terminal holds
	buffer := make([]byte, readSize)
	for afterExit := 0; afterExit < mostAfterExit; {
		if s.reaped.Load() {
			afterExit++
			_ = s.master.SetReadDeadline(time.Now().Add(lastWords))
		}
		n, err := s.master.Read(buffer)
		s.record(buffer[:n])
		if err != nil && (afterExit > 0 || !errors.Is(err, os.ErrDeadlineExceeded)) {
			return
		}
	}
}

// record returns once there is room for more.
func (s *shell) record(output []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if questions := s.history.Add(output); len(s.viewers) > 0 {
		s.viewers[len(s.viewers)-1].ask(questions)
	}
	s.changed.Broadcast()
	if !s.mustWait() {
		return
	}
	defer time.AfterFunc(patience, s.stopWaiting).Stop()
	for s.mustWait() {
		s.changed.Wait()
	}
}

// mustWait reports whether more output could leave behind all the viewers that are keeping up.
func (s *shell) mustWait() (must bool) {
	for _, v := range s.viewers {
		if !v.behind {
			if s.history.End()-v.sent <= history.Backlog-2*readSize {
				return false
			}
			must = true
		}
	}
	return must
}

func (s *shell) stopWaiting() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.mustWait() {
		for _, v := range s.viewers {
			v.behind = true
		}
		s.changed.Broadcast()
	}
}

// followLeader needs s.mu. It reports whether the size has changed.
func (s *shell) followLeader() bool {
	if len(s.viewers) == 0 || s.viewers[len(s.viewers)-1].size == s.size {
		return false
	}
	s.size = s.viewers[len(s.viewers)-1].size
	s.resize(s.size.Rows)
	s.changed.Broadcast()
	return true
}

func (s *shell) resize(rows uint16) {
	_ = tty.SetSize(s.master, s.size.Cols, rows) // fails only once it is closed
	s.signaller.resized()
}

// askForRedraw needs s.mu. It changes the size for a moment, since many programs ignore a signal alone.
func (s *shell) askForRedraw() {
	const moment = 150 * time.Millisecond
	s.resize(max(s.size.Rows-1, 1))
	time.AfterFunc(moment, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.resize(s.size.Rows)
	})
}

// hangUp sends the signal too, which gVisor does not when a master is closed.
func (s *shell) hangUp() {
	if s.signaller != nil {
		s.signaller.send(syscall.SIGHUP)
	} else {
		_ = tty.Control(s.master, func(fd int) error { return signalForeground(fd, syscall.SIGHUP) })
	}
	s.mu.Lock()
	if !s.reaped.Load() {
		_ = s.process.Signal(syscall.SIGHUP)
	}
	s.mu.Unlock()
	_ = s.master.Close()
}
