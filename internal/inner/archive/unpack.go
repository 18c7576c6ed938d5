package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
)

// Unpack adds an archive's folders, files and links to root, in place of files of the same
// names. It gives nothing a special mode, and leaves every folder open to its owner.
func Unpack(root *os.Root, from io.Reader) error {
	for archive := tar.NewReader(from); ; {
		entry, err := archive.Next()
		if err == io.EOF { //nolint:errorlint // a Reader's own end is never wrapped
			return nil
		}
		if err == nil {
			err = add(root, entry, archive)
		}
		if err != nil {
			return err
		}
	}
}

func add(root *os.Root, entry *tar.Header, content io.Reader) error {
	name, mode := path.Clean(entry.Name), fs.FileMode(entry.Mode).Perm()
	switch entry.Typeflag {
	case tar.TypeDir:
		if info, err := root.Stat(name); err != nil || !info.IsDir() {
			_ = root.Remove(name) // a file or a link that is in the way
		}
		return root.MkdirAll(name, mode|0o700)
	case tar.TypeReg, tar.TypeGNUSparse:
		if err := Write(root, name, content, mode); err != nil {
			return err
		}
		_ = root.Chtimes(name, entry.ModTime, entry.ModTime) // some file systems keep no times
	case tar.TypeSymlink:
		return replace(root, name, func(temporary string) error { return root.Symlink(entry.Linkname, temporary) })
	case tar.TypeLink:
		return replace(root, name, func(temporary string) error { return root.Link(path.Clean(entry.Linkname), temporary) })
	}
	return nil
}

// Write makes a file, and the folders that lead to it. One that was there stays until the new one is whole.
func Write(root *os.Root, name string, content io.Reader, mode fs.FileMode) error {
	return replace(root, name, func(temporary string) error {
		file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		if closed := file.Close(); err == nil {
			err = closed
		}
		return err
	})
}

func replace(root *os.Root, name string, create func(temporary string) error) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	temporary := path.Join(path.Dir(name), fmt.Sprintf(".sandhub-part-%x", rand.Uint64()))
	defer func() { _ = root.Remove(temporary) }()
	err := create(temporary)
	if err == nil {
		err = root.Rename(temporary, name)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: "write", Path: name, Err: cause.Err}
	} else if cause, ok := errors.AsType[*os.LinkError](err); ok {
		return &fs.PathError{Op: "write", Path: name, Err: cause.Err}
	}
	return err
}
