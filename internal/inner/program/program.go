// Package program gives a runner the inner agent's program.
//
// sandhub and sandhub-node carry it, so that it needs no installing and is always of their
// release. Where it is not built in, the running program stands in for it, in more memory.
package program

import (
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/inner/agent"
)

var carried embed.FS

// Here and not in main, since a test's program stands in too.
func init() {
	if filepath.Base(os.Args[0]) == inner.Name {
		agent.Main()
	}
}

const carriedPath = runtime.GOARCH + "/" + inner.Name + ".gz"

// IsCarried reports whether the agent is built in.
func IsCarried() bool {
	_, err := fs.Stat(carried, carriedPath)
	return err == nil
}

// Install puts the agent at a path. Those that run from there keep the file that they have.
// One that is right stays, since a runtime may be about to mount it.
func Install(path string) error {
	source, err := open()
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := os.CreateTemp(filepath.Dir(path), "."+inner.Name)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, source)
	if err = errors.Join(err, file.Chmod(0o555), file.Close()); err != nil {
		return err
	}
	if digest(path) == digest(file.Name()) {
		return nil
	}
	return os.Rename(file.Name(), path)
}

// digest is zero for a file that cannot be opened.
func digest(path string) (sum [sha256.Size]byte) {
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		hash := sha256.New()
		_, _ = io.Copy(hash, file)
		hash.Sum(sum[:0])
	}
	return sum
}

func open() (io.ReadCloser, error) {
	if packed, err := carried.Open(carriedPath); err == nil {
		return gzip.NewReader(packed)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.Open(self)
}
