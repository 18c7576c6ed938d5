// Package archive turns a folder into a tar archive and back, without ever leaving that folder.
package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/sandhub/sandhub/internal/inner"
)

// mostNotes bounds the text that tells what an archive lacks.
const mostNotes = 4 << 10

// A walk visits a tree in the order of its names, and notes what it cannot.
type walk struct {
	inner.Packing
	visit func(dir *os.Root, name, as string, info fs.FileInfo) error
	notes strings.Builder
	more  int // notes that there was no room for
}

// Measure adds up the sizes of the files that Pack would take.
func Measure(root *os.Root, name string, how inner.Packing) (size int64, err error) {
	seen := firstNames{}
	w := walk{Packing: how, visit: func(_ *os.Root, _, as string, info fs.FileInfo) error {
		if info.Mode().IsRegular() && seen.earlier(as, info) == "" {
			size += info.Size()
		}
		return nil
	}}
	err = w.begin(root, name)
	return size, err
}

// Pack writes what a folder holds, or one file, with names that start with "./". It returns what
// it could not read, a line each. Sockets, pipes and devices are left out, and are no loss.
func Pack(to io.Writer, root *os.Root, name string, how inner.Packing) (lacking string, err error) {
	p := packer{walk: walk{Packing: how}, to: tar.NewWriter(to), buffer: make([]byte, inner.MaxData), linked: firstNames{}}
	p.visit = p.add
	if err := p.begin(root, name); err != nil {
		return "", err
	}
	if p.more > 0 {
		fmt.Fprintf(&p.notes, "and %d more\n", p.more)
	}
	return strings.TrimSpace(p.notes.String()), p.to.Close()
}

func (w *walk) begin(root *os.Root, name string) error {
	info, err := root.Stat(name)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return w.folder(root, name, ".")
	}
	return w.visit(root, name, "./"+path.Base(name), info)
}

// unreadable is the error of a folder that can be left out.
type unreadable struct{ error }

func (u unreadable) Unwrap() error { return u.error }

func (w *walk) folder(parent *os.Root, name, as string) error {
	dir, err := OpenFolder(parent, name)
	if err != nil {
		return unreadable{err}
	}
	defer dir.Close()
	names, err := namesIn(dir)
	if err != nil {
		return unreadable{err}
	}
	for _, name := range names {
		if err := w.entry(dir, name, as+"/"+name); err != nil {
			return err
		}
	}
	return nil
}

func namesIn(dir *os.Root) ([]string, error) {
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

func (w *walk) entry(dir *os.Root, name, as string) error {
	info, err := dir.Lstat(name)
	if err != nil {
		w.note(as, err)
		return nil
	}
	needed := fs.FileMode(0o400)
	switch {
	case info.IsDir():
		needed = 0o500
	case info.Mode().Type() == fs.ModeSymlink:
		needed = 0
	case !info.Mode().IsRegular():
		return nil
	case w.Largest > 0 && info.Size() > w.Largest:
		w.note(as, fmt.Errorf("larger than %d MiB", w.Largest>>20))
		return nil
	}
	if w.Force && info.Mode()&needed != needed && dir.Chmod(name, info.Mode()|needed) == nil {
		info = withMode{info, info.Mode() | needed}
	}
	if err := w.visit(dir, name, as, info); err != nil || !info.IsDir() {
		return err
	}
	err = w.folder(dir, name, as)
	if _, ok := errors.AsType[unreadable](err); ok {
		w.note(as, err)
		return nil
	}
	return err
}

type withMode struct {
	fs.FileInfo
	mode fs.FileMode
}

func (w withMode) Mode() fs.FileMode { return w.mode }

func (w *walk) note(name string, err error) {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if line := fmt.Sprintf("%s: %v\n", path.Clean(name), err); w.notes.Len()+len(line) <= mostNotes {
		w.notes.WriteString(line)
	} else {
		w.more++
	}
}

type packer struct {
	walk
	to     *tar.Writer
	buffer []byte
	linked firstNames
}

// firstNames has one for each file that has several.
type firstNames map[identity]string

type identity struct{ device, inode uint64 }

// earlier returns the name under which a file has been seen, or else notes this one.
func (names firstNames) earlier(name string, info fs.FileInfo) string {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || stat.Nlink < 2 {
		return ""
	}
	id := identity{uint64(stat.Dev), stat.Ino} //nolint:unconvert // a Mac's is narrower
	first := names[id]
	if first == "" {
		names[id] = name
	}
	return first
}

func (p *packer) add(dir *os.Root, name, as string, info fs.FileInfo) (err error) {
	header := &tar.Header{Name: as, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch {
	case info.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, as+"/"
	case info.Mode().Type() == fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = dir.Readlink(name); err != nil {
			p.note(as, err)
			return nil
		}
	default:
		return p.addFile(dir, name, header)
	}
	return p.to.WriteHeader(header)
}

func (p *packer) addFile(dir *os.Root, name string, header *tar.Header) error {
	file, info, err := Open(dir, name)
	if err != nil {
		p.note(header.Name, err)
		return nil
	}
	defer file.Close()
	if header.Linkname = p.linked.earlier(header.Name, info); header.Linkname != "" {
		header.Typeflag = tar.TypeLink
		return p.to.WriteHeader(header)
	}
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := p.to.WriteHeader(header); err != nil {
		return err
	}
	// The header has promised a size, so zeros make up for what cannot be read.
	var failure error
	for left := header.Size; left > 0; {
		part := p.buffer[:min(left, int64(len(p.buffer)))]
		n := 0
		if failure == nil {
			n, failure = io.ReadFull(file, part)
		}
		clear(part[n:])
		if _, err := p.to.Write(part); err != nil {
			return err
		}
		left -= int64(len(part))
	}
	if after, err := file.Stat(); err == nil && (after.Size() != info.Size() || !after.ModTime().Equal(info.ModTime())) {
		failure = errors.New("it changed while it was read")
	}
	if failure != nil {
		p.note(header.Name, failure)
	}
	return nil
}
