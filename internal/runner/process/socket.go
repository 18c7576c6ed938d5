package process

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// longestSocketPath holds on Linux and on macOS.
const longestSocketPath = 100

// atSocket calls use with a name for a Unix socket that is short enough.
func atSocket[T io.Closer](path string, use func(string) (T, error)) (none T, err error) {
	if len(path) <= longestSocketPath {
		return use(path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return none, err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)))
}
