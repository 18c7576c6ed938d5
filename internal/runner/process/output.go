package process

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// Output implements [sandbox.Runner].
func (r *Runner) Output(_ context.Context, id string) ([]byte, error) {
	b := r.find(id)
	if b == nil {
		return nil, notRunning(id)
	}
	return b.folder.readOutput()
}

func (f folder) readOutput() ([]byte, error) {
	file, err := os.Open(f.path(outputFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // the relay has yet to make it
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	size := min(info.Size(), sandbox.MaxOutput)
	return io.ReadAll(io.NewSectionReader(file, info.Size()-size, size))
}
