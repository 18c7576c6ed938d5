package agent

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/sandhub/sandhub/internal/inner"
)

const (
	serveArgument = "serve"
	listenerFD    = 3
	readyFD       = 4
	longestToken  = 1 << 10
)

// Main is the agent's program, and never returns. It leaves a second process to serve,
// since a runner ends what Exec started when the hub goes away.
func Main() {
	if slices.Contains(os.Args[1:], signalArgument) {
		obeySignaller()
		os.Exit(0)
	}
	line, err := bufio.NewReader(io.LimitReader(os.Stdin, longestToken)).ReadString('\n')
	switch token := strings.TrimSpace(line); {
	case err != nil || token == "":
		err = errors.New("the hub runs this inside a sandbox, with a token on standard input")
	case slices.Contains(os.Args[1:], serveArgument):
		err = serve(token)
	default:
		err = start(token)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, inner.Name+":", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func start(token string) error {
	listener, err := listen()
	if errors.Is(err, syscall.EADDRINUSE) { // another hub was quicker
		_, err = fmt.Print(inner.Greeting)
		return err
	} else if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	tokenIn, tokenOut, err := os.Pipe()
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintln(tokenOut, token); err != nil {
		return err
	}
	readyIn, readyOut, err := os.Pipe()
	if err != nil {
		return err
	}
	server := &exec.Cmd{
		Path: self, Args: []string{inner.Name, serveArgument}, Env: withoutVariables(os.Environ(), inner.SocketVariable, inner.ExecVariable),
		Stdin: tokenIn, ExtraFiles: []*os.File{listener, readyOut}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := errors.Join(server.Start(), readyOut.Close()); err != nil {
		return err
	}
	if _, err := readyIn.Read(make([]byte, 1)); err != nil {
		return errors.New("it died as it started, as it does if the sandbox has no process to spare")
	}
	_, err = fmt.Print(inner.Greeting)
	return err
}

func withoutVariables(environ []string, names ...string) []string {
	return slices.DeleteFunc(environ, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

func listen() (*os.File, error) {
	path := os.Getenv(inner.SocketVariable)
	if path == "" {
		listener, err := net.Listen("tcp4", ":"+strconv.Itoa(inner.Port))
		if err != nil {
			return nil, err
		}
		return listener.(*net.TCPListener).File()
	}
	// A socket's path must be short, and this one may be deep.
	workDir, err := os.Getwd()
	if err = errors.Join(err, os.Chdir(filepath.Dir(path))); err != nil {
		return nil, err
	}
	defer func() { _ = os.Chdir(workDir) }()
	name := filepath.Base(path)
	if _, err := net.Dial("unix", name); errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.Remove(name) // its agent was killed
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: name})
	if err != nil {
		return nil, err
	}
	return listener.File()
}

func serve(token string) error {
	// It shares the sandbox's memory and its limit on processes, which counts threads.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(20)
	keepThreads()
	// Caught and not ignored, since a shell would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT)

	inherited := os.NewFile(listenerFD, "listener")
	listener, err := net.FileListener(inherited)
	if err = errors.Join(err, inherited.Close()); err != nil {
		return err
	}
	a := &Agent{Token: token, Env: os.Environ()}
	if a.WorkDir, err = os.Getwd(); err != nil {
		return err
	}
	if self, _ := os.Executable(); filepath.Base(self) == inner.Name {
		a.Program = self
	}
	if mark, shared := os.LookupEnv(inner.MarkVariable); shared {
		a.Mark = inner.MarkVariable + "=" + mark
	}
	ready := os.NewFile(readyFD, "ready")
	_, _ = ready.WriteString("\n") // whoever waited may have gone
	_ = ready.Close()
	a.Serve(listener)
	return nil
}

// keepThreads makes the runtime start threads, which it then keeps. It dies if it is refused one, as during a fork bomb.
func keepThreads() {
	const spare = 5
	var locked, released sync.WaitGroup
	locked.Add(spare)
	for range spare {
		released.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	released.Wait()
}
