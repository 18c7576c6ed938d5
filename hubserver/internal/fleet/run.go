package fleet

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// Run runs a command that must succeed. Its error has the last of what the command said.
func (s *Sandbox) Run(ctx context.Context, cmd sandbox.Command) error {
	var said lastWords
	cmd.Stderr = &said
	code, err := s.Exec(ctx, cmd)
	if err == nil && code != 0 {
		err = fmt.Errorf("exit status %d: %s", code, strings.TrimSpace(string(said)))
	}
	return err
}

type lastWords string

func (w *lastWords) Write(p []byte) (int, error) {
	*w = lastWords(tail(string(*w)+string(p), keptOutput))
	return len(p), nil
}

// Capture makes a command's output a file, which appears whole or not at all.
func (s *Sandbox) Capture(ctx context.Context, cmd sandbox.Command, path string, most int64) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	partial, err := os.OpenFile(path+".partial", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { _, _ = partial.Close(), os.Remove(partial.Name()) }()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	cmd.Stdout = &boundedFile{file: partial, most: most, failed: cancel}
	if err = s.Run(ctx, cmd); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err = errors.Join(err, partial.Sync()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}

type boundedFile struct {
	file       *os.File
	size, most int64
	failed     context.CancelCauseFunc
}

func (b *boundedFile) Write(p []byte) (n int, err error) {
	if b.size += int64(len(p)); b.size > b.most {
		err = fmt.Errorf("it is larger than %d MiB", b.most>>20)
	} else {
		n, err = b.file.Write(p)
	}
	if err != nil {
		b.failed(err)
	}
	return n, err
}
