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

	// tooLargeMark ends the name of an empty file that stands for one which was too large to pack.
	tooLargeMark = ".sandhub-too-large"
)

// Pack copies the working folder to an archive, less the hub's credentials, if it holds no
// more than most. It returns what else the copy lacks. The shell runs prepare first.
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

	var notes tailWriter
	entries, room := 0, most
	err = readArchive(output, 2*most, func(entry *tar.Header, content io.Reader) error {
		name := path.Clean(entry.Name)
		switch {
		case name == "." || isCredential(name) || (entry.Typeflag == tar.TypeLink && isCredential(path.Clean(entry.Linkname))):
			return nil
		case strings.HasSuffix(name, tooLargeMark):
			_, _ = fmt.Fprintf(&notes, "%s: larger than %d MiB\n", strings.TrimSuffix(name, tooLargeMark), most>>20)
			return nil
		case entry.Typeflag == tar.TypeDir:
			entry.Mode |= 0o700 // busybox cannot unpack into a folder that it has made read-only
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

// isCredential knows the credentials' own folder too, which is in the working one if that is /tmp.
func isCredential(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return top == credentialFolder || strings.HasPrefix(path.Base(name), cloud.DuckDBSecret)
}

// readArchive visits each entry. It wants the mark at the end, without which
// archive/tar takes one that was cut between two files for whole.
func readArchive(source io.Reader, most int64, visit func(*tar.Header, io.Reader) error) error {
	from := &io.LimitedReader{R: source, N: most}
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
