package fleet

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/sandhub/sandhub/hubserver/internal/cloud"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// The ways in which Pack fails by the sandbox's doing, besides an *ExitError.
var (
	ErrTooLarge = errors.New("the files are too large")
	errNotWhole = errors.New("tar's output is not a whole archive")
)

const (
	tarBlock = 512

	// maxRead bounds what is read only to be left out.
	maxRead = 8 << 30
)

// Pack copies the working folder to an archive, less the hub's credentials and any file that alone
// is over most. It returns what else the copy lacks. The shell runs prepare first.
//
// The image's tar gets no options, since busybox's may have none, and its exit status
// says little: 1 may mean a file that changed, or that nothing was written.
func (s *Sandbox) Pack(ctx context.Context, prepare string, to *tar.Writer, most int64) (lacking string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	output, sink := io.Pipe()
	ran := make(chan error, 1)
	go func() {
		ran <- s.Run(ctx, sandbox.Command{Args: []string{"sh", "-c", prepare + "\nexec tar -cf - ."}, Stdout: sink})
		_ = sink.Close()
	}()
	defer output.Close()

	var notes lastWords
	entries, room, tooLarge := 0, most, map[string]bool{}
	unread := &io.LimitedReader{R: output, N: maxRead}
	err = readArchive(unread, func(entry *tar.Header, content io.Reader) error {
		name := path.Clean(entry.Name)
		file := name // that has its content
		if entry.Typeflag == tar.TypeLink {
			file = path.Clean(entry.Linkname)
		}
		switch {
		case name == "." || s.isCredential(file):
			return nil
		case entry.Typeflag == tar.TypeReg && entry.Size > most && entry.Size < unread.N:
			tooLarge[file] = true
		case entry.Typeflag == tar.TypeDir:
			entry.Mode |= 0o700 // busybox cannot unpack into a folder that it has made read-only
		}
		if tooLarge[file] {
			_, _ = fmt.Fprintf(&notes, "%s: larger than %d MiB\n", name, most>>20)
			return nil
		}
		if room -= min(entry.Size, most) + tarBlock + int64(len(entry.Name)+len(entry.Linkname)); room < 0 {
			return fmt.Errorf("%w: over %d MiB", ErrTooLarge, most>>20)
		}
		entries++
		// Only what is counted is passed on.
		err := to.WriteHeader(&tar.Header{
			Typeflag: entry.Typeflag, Name: entry.Name, Linkname: entry.Linkname, Size: entry.Size, Mode: entry.Mode, ModTime: entry.ModTime,
		})
		if err == nil {
			_, err = io.Copy(to, content)
		}
		return err
	})
	if err == nil {
		_, _ = io.CopyN(io.Discard, output, 1<<20) // its padding
	}
	_ = output.Close()
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		cancel()
		<-ran
		return "", err
	}
	failure := <-ran
	if exit, ok := errors.AsType[*ExitError](failure); ok && exit.Code <= 2 && err == nil && entries > 0 {
		return strings.TrimSpace(string(notes) + exit.Said), nil
	} else if failure != nil {
		return "", failure
	}
	return strings.TrimSpace(string(notes)), err
}

func (s *Sandbox) isCredential(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return strings.HasPrefix(path.Base(name), cloud.DuckDBSecret) || (s.Profile.WorkDir == "/tmp" && top == credentialFolder)
}

// readArchive visits each entry. It wants the mark at the end, without which
// archive/tar takes one that was cut between two files for whole.
func readArchive(from *io.LimitedReader, visit func(*tar.Header, io.Reader) error) error {
	for archive := tar.NewReader(from); ; {
		before := from.N
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			if before-from.N >= 2*tarBlock {
				return nil
			}
			err = io.ErrUnexpectedEOF
		}
		if err == nil {
			err = visit(entry, archive)
		}
		if err == nil {
			_, err = io.Copy(io.Discard, archive)
		}
		if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, tar.ErrHeader) {
			return fmt.Errorf("%w: %w", errNotWhole, err)
		} else if err != nil {
			return err
		}
	}
}
