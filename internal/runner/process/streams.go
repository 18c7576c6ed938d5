package process

import (
	"context"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// linger is how long Exec waits for a background job that holds the output
// open after the command has exited, or for a write after being cancelled.
const linger = 500 * time.Millisecond

// streams connects a command to its caller. The copying of os/exec will not
// do: it waits for Stdin, and its WaitDelay cuts off a slow reader of Stdout.
type streams struct {
	ours, theirs []*os.File
	outputs      errgroup.Group
	writing      sync.Mutex // Stdout and Stderr may be one writer
	exited       chan struct{}
	closed       chan struct{}
}

func newStreams() *streams {
	return &streams{exited: make(chan struct{}), closed: make(chan struct{})}
}

func (s *streams) attachPipes(cmd *exec.Cmd, command sandbox.Command) (err error) {
	if command.Stdin != nil {
		source, sink, err := os.Pipe()
		if err != nil {
			return err
		}
		s.ours, s.theirs, cmd.Stdin = append(s.ours, sink), append(s.theirs, source), source
		go func() {
			defer sink.Close()
			_, _ = io.Copy(sink, command.Stdin) // a command need not read it all
		}()
	}
	if cmd.Stdout, err = s.pipeTo(command.Stdout); err != nil {
		return err
	}
	cmd.Stderr, err = s.pipeTo(command.Stderr)
	return err
}

func (s *streams) pipeTo(w io.Writer) (io.Writer, error) {
	if w == nil {
		return nil, nil
	}
	source, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.ours, s.theirs = append(s.ours, source), append(s.theirs, sink)
	s.copyOutput(w, source)
	return sink, nil
}

func (s *streams) copyOutput(w io.Writer, source *os.File) {
	s.outputs.Go(func() error {
		buffer := make([]byte, 32<<10)
		for {
			select {
			case <-s.exited:
				_ = source.SetReadDeadline(time.Now().Add(linger))
			default:
			}
			n, err := source.Read(buffer)
			if err != nil {
				return nil // EOF, the deadline, or a terminal's EIO: all mean the end
			}
			s.writing.Lock()
			_, err = w.Write(buffer[:n])
			s.writing.Unlock()
			if err != nil {
				_ = source.Close() // or the command would block
				return err
			}
		}
	})
}

// closeChildEnds lets go of the command's ends, so that its exit is seen as EOF.
func (s *streams) closeChildEnds() { closeAll(s.theirs) }

// drain delivers what a command wrote before it exited.
func (s *streams) drain(ctx context.Context) error {
	close(s.exited)
	for _, file := range s.ours {
		_ = file.SetReadDeadline(time.Now().Add(linger))
	}
	select {
	case err := <-s.outputDone():
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *streams) close() {
	close(s.closed)
	closeAll(s.theirs)
	closeAll(s.ours)
	select {
	case <-s.outputDone():
	case <-time.After(linger):
	}
}

func (s *streams) outputDone() <-chan error {
	done := make(chan error, 1)
	go func() { done <- s.outputs.Wait() }()
	return done
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
