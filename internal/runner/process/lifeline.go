package process

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

// A lifeline is a FIFO that a process holds open and never writes to. Anyone,
// not only its parent, reads EOF from it when the process is gone, and unlike
// a pid it cannot come to mean another process.

// startWithLifeline starts cmd with a new lifeline as descriptor 3.
func startWithLifeline(cmd *exec.Cmd, path string) error {
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	held, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer held.Close()
	released, err := awaitRelease(context.Background(), path)
	if err != nil {
		return err
	}
	cmd.ExtraFiles = []*os.File{held}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		<-released // Wait alone would tie up a thread for all that time
		_ = cmd.Wait()
	}()
	return nil
}

func openLifeline(path string) (int, error) {
	return unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
}

func isHeld(path string) bool {
	fd, err := openLifeline(path)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	_, err = unix.Read(fd, make([]byte, 1))
	return errors.Is(err, unix.EAGAIN)
}

// awaitRelease returns a channel that closes once nothing holds the lifeline.
// It may also close because ctx has ended.
func awaitRelease(ctx context.Context, path string) (<-chan struct{}, error) {
	released := make(chan struct{})
	fd, err := openLifeline(path)
	if errors.Is(err, unix.ENOENT) {
		close(released)
		return released, nil
	}
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	// On macOS, kqueue does not report that a FIFO has lost its last writer.
	if runtime.GOOS == "darwin" {
		if err := unix.SetNonblock(fd, false); err != nil {
			return nil, errors.Join(err, unix.Close(fd))
		}
	}
	file := os.NewFile(uintptr(fd), path)
	go func() {
		defer close(released)
		defer file.Close()
		defer context.AfterFunc(ctx, func() { _ = file.Close() })()
		_, _ = io.Copy(io.Discard, file)
	}()
	return released, nil
}
