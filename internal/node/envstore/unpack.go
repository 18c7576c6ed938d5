package envstore

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
)

const maxEntries = 500_000

// unpack takes an archive that a sandbox made, perhaps as root. Nothing in it
// can lead outside dir, or be more than a read-only file, a folder or a link.
func unpack(dir string, archive io.Reader) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	entries, size := tar.NewReader(archive), int64(0)
	for range maxEntries {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return root.Chmod(".", 0o755)
		} else if err != nil {
			return err
		}
		// The tar package lets a folder or a link claim a negative size.
		if size += min(max(header.Size, 0), MaxBytes+1); size > MaxBytes {
			return fmt.Errorf("it holds more than %d GiB", MaxBytes>>30)
		}
		if err := unpackEntry(root, header, entries); err != nil {
			return err
		}
	}
	return fmt.Errorf("it has more than %d files", maxEntries)
}

func unpackEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	name := path.Clean(header.Name)
	switch header.Typeflag {
	case tar.TypeDir:
		if err := root.MkdirAll(name, 0o755); err != nil {
			return err
		}
		return root.Chmod(name, 0o755) // whatever the umask
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name) // only a sandbox follows it, within its own root
	case tar.TypeLink:
		return root.Link(path.Clean(header.Linkname), name)
	case tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
		if err != nil {
			return err
		}
		mode := os.FileMode(0o444)
		if header.Mode&0o100 != 0 {
			mode = 0o555
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Chmod(mode), file.Close())
	}
	return fmt.Errorf("%.200q is not a file, a folder or a link", name)
}
