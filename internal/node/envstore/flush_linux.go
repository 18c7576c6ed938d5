package envstore

import (
	"os"

	"golang.org/x/sys/unix"
)

// flush costs one call, where a sync of each file would cost thousands.
func flush(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Syncfs(int(f.Fd()))
}
