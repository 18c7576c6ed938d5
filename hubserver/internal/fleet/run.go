package fleet

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// Archive packs files as tar, in the order of their names.
func Archive(files map[string][]byte) *bytes.Buffer {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(files[name]))})
		_, _ = w.Write(files[name])
	}
	_ = w.Close()
	return &archive
}

// An ExitError is that of a command that ran, and failed.
type ExitError struct {
	Code int
	Said string // the last of it
}

func (e *ExitError) Error() string { return fmt.Sprintf("exit status %d: %s", e.Code, e.Said) }

// Run runs a command that must succeed.
func (s *Sandbox) Run(ctx context.Context, cmd sandbox.Command) error {
	var said tailWriter
	cmd.Stderr = &said
	code, err := s.Exec(ctx, cmd)
	if err == nil && code != 0 {
		err = &ExitError{code, strings.TrimSpace(string(said))}
	}
	return err
}

type tailWriter string

func (w *tailWriter) Write(p []byte) (int, error) {
	*w = tailWriter(tail(string(*w)+string(p), keptOutput))
	return len(p), nil
}

// Capture makes a command's output a file, which appears whole or not at all.
func (s *Sandbox) Capture(ctx context.Context, cmd sandbox.Command, path string, most int64) error {
	return replaceFile(path, func(file io.Writer) error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		cmd.Stdout = &boundedWriter{to: file, most: most, failed: cancel}
		err := s.Run(ctx, cmd)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
}

// replaceFile leaves the file as it was unless write succeeds.
func replaceFile(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	partial, err := os.OpenFile(path+".partial", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { _, _ = partial.Close(), os.Remove(partial.Name()) }()
	if err := write(partial); err != nil {
		return err
	} else if err := partial.Sync(); err != nil {
		return err
	} else if err := os.Rename(partial.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

type boundedWriter struct {
	to         io.Writer
	size, most int64
	failed     context.CancelCauseFunc
}

func (b *boundedWriter) Write(p []byte) (n int, err error) {
	if b.size += int64(len(p)); b.size > b.most {
		err = fmt.Errorf("it is larger than %d MiB", b.most>>20)
	} else {
		n, err = b.to.Write(p)
	}
	if err != nil {
		b.failed(err)
	}
	return n, err
}

// nodePatience outlasts an upgrade of a node's agent, or an operator's look at an alert.
const nodePatience = 10 * time.Minute

// retryWhilePresent calls try until it succeeds, the sandbox turns out to be gone, or ctx ends.
// A failure that lasting picks out gets three tries. The error is the last try's.
func (s *Sandbox) retryWhilePresent(ctx context.Context, what string, lasting func(error) bool, try func() error) error {
	failures, last := 0, errors.New("its node did not answer in time")
	s.fleet.retry(ctx, what, func() error {
		err := try()
		if err == nil || ctx.Err() == nil {
			last = err
		}
		if lasting(err) {
			failures++
		}
		if failures == 3 || errors.Is(err, sandbox.ErrNotRunning) {
			return nil
		}
		return err
	})
	return last
}

func isErrorOf[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
