package archive

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Open opens a plain file to read. It does not wait at a pipe, as os.Open would.
func Open(dir *os.Root, name string) (*os.File, fs.FileInfo, error) {
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "read", Path: name, Err: errors.New("it is not a plain file")}
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// OpenFolder does not wait at a pipe either.
func OpenFolder(parent *os.Root, name string) (*os.Root, error) {
	if info, err := parent.Stat(name); err == nil && !info.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: name, Err: syscall.ENOTDIR}
	}
	return parent.OpenRoot(name)
}
