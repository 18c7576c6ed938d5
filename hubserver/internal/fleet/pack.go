package fleet

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/sandhub/sandhub/hubserver/internal/cloud"
	"github.com/sandhub/sandhub/internal/inner"
)

// Two of the ways in which Pack fails by the sandbox's doing.
var (
	ErrTooLarge = errors.New("the files are too large")
	errNotWhole = errors.New("the sandbox's archive is not whole")
)

const (
	tarBlock    = 512
	mostPadding = 1 << 20
)

// Packing says what to copy out of a sandbox.
type Packing struct {
	Path string // empty for the working folder
	Most int64  // bytes

	// Final is for a sandbox that is about to go. It costs an unreadable file its mode,
	// which is less than the file, and leaves out one that could never fit.
	Final bool

	// Progress, if set, hears of the files' bytes. The total is the sandbox's word, or 0.
	Progress func(done, total int64)
}

func (p Packing) tooLarge() error { return fmt.Errorf("%w: over %d MiB", ErrTooLarge, p.Most>>20) }

// Pack copies a folder to an archive, less the hub's credentials. It returns what else the copy lacks.
func (s *Sandbox) Pack(ctx context.Context, job Packing, to *tar.Writer) (lacking string, err error) {
	var how inner.Packing
	if job.Final {
		how = inner.Packing{Force: true, Largest: job.Most}
	}
	from, err := s.Inner().Pack(ctx, job.Path, how)
	if errors.Is(err, ErrNoInner) && job.Path == "" {
		return s.packWithTar(ctx, job, to)
	} else if err != nil {
		return "", err
	}
	defer from.Close()
	if from.Size > job.Most {
		return "", job.tooLarge()
	}
	if err := readArchive(from, 2*job.Most, newArchiveCopy(job, to, from.Size).add); err != nil {
		return "", err
	}
	if _, err := io.CopyN(io.Discard, from, mostPadding); err != io.EOF { //nolint:errorlint // a Reader's own end is never wrapped
		return "", cmp.Or(err, errNotWhole)
	}
	return inner.Printable(from.End.Lacking, 2*keptOutput), nil
}

// An archiveCopy passes on only what it has counted, and what is harmless to unpack.
type archiveCopy struct {
	Packing
	to                *tar.Writer
	room, done, total int64
	entries           int
}

func newArchiveCopy(job Packing, to *tar.Writer, total int64) *archiveCopy {
	return &archiveCopy{Packing: job, to: to, room: job.Most, total: total}
}

func (c *archiveCopy) add(entry *tar.Header, content io.Reader) error {
	isFit := func(name string) bool { return filepath.IsLocal(name) && !IsCredential(path.Join(c.Path, name)) }
	switch {
	case isSparse(entry):
		return fmt.Errorf("%w: it has a sparse file", errNotWhole)
	case path.Clean(entry.Name) == "." || !isFit(entry.Name) || (entry.Typeflag == tar.TypeLink && !isFit(entry.Linkname)):
		return nil
	case entry.Typeflag == tar.TypeChar || entry.Typeflag == tar.TypeBlock:
		return nil
	case entry.Typeflag == tar.TypeDir:
		entry.Mode |= 0o700 // busybox cannot unpack into a folder that it has made read-only
	}
	if c.room -= min(entry.Size, c.Most) + tarBlock + int64(len(entry.Name)+len(entry.Linkname)); c.room < 0 {
		return c.tooLarge()
	}
	c.entries++
	err := c.to.WriteHeader(&tar.Header{
		Typeflag: entry.Typeflag, Name: entry.Name, Linkname: entry.Linkname, Size: entry.Size, Mode: entry.Mode & 0o777, ModTime: entry.ModTime,
	})
	if err == nil {
		_, err = io.Copy(c, content)
	}
	return err
}

// isSparse finds an entry whose reader would make up any number of zeros. Neither the agent nor a plain tar writes one.
func isSparse(entry *tar.Header) bool {
	for key := range entry.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return entry.Typeflag == tar.TypeGNUSparse
}

func (c *archiveCopy) Write(p []byte) (int, error) {
	n, err := c.to.Write(p)
	if c.done += int64(n); c.Progress != nil {
		c.Progress(c.done, c.total)
	}
	return n, err
}

// IsCredential takes a clean path in the working folder. It knows the credentials' own folder too, which is there if that is /tmp.
func IsCredential(name string) bool {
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
