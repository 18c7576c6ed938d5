package probe

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

func burn(req Request) (string, error) {
	const threads = 4
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
	var burning sync.WaitGroup
	end := time.Now().Add(req.stretch(BurnTime))
	for range threads {
		burning.Go(func() {
			for time.Now().Before(end) {
				runtime.KeepAlive(end)
			}
		})
	}
	burning.Wait()
	return "", nil
}

// hog has its kernel fill each piece at once. Page by page, it would thrash at the limit for minutes.
func hog(req Request) (string, error) {
	return "", inPieces(req.Bytes, func(size int) error {
		piece, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|mapPopulate)
		for page := 0; page < len(piece); page += os.Getpagesize() {
			piece[page] = 1
		}
		return err
	})
}

// inPieces is for a small kernel, which refuses a large request outright and kills nobody.
func inPieces(bytes int, take func(size int) error) (err error) {
	const piece = 32 << 20
	for ; bytes > 0 && err == nil; bytes -= piece {
		err = take(min(bytes, piece))
	}
	return err
}

// memory counts what this program has taken, since that is within the limit.
func memory(Request) (string, error) {
	system, errSystem := procfs.NewDefaultFS()
	self, errSelf := procfs.Self()
	if err := errors.Join(errSystem, errSelf); err != nil {
		return "", err
	}
	info, errInfo := system.Meminfo()
	status, errStatus := self.NewStatus()
	if err := errors.Join(errInfo, errStatus); err != nil || info.MemAvailableBytes == nil {
		return "", errors.Join(errors.New("the kernel does not tell its memory"), err)
	}
	return strconv.FormatUint(*info.MemAvailableBytes+status.RssAnon, 10), nil
}

const fillFile = "fill"

// fill writes what no file system can compress.
func fill(req Request) (string, error) {
	file, err := os.Create(fillFile)
	if err != nil {
		return "", err
	}
	defer file.Close()
	const chunk = 4 << 20
	text := ""
	for written := 0; written < req.Bytes && err == nil; written += chunk {
		if _, err = io.CopyN(file, rand.Reader, chunk); err == nil {
			text, err = "some was written", file.Sync()
		}
	}
	return text, err
}

// free goes on for a moment, since a runtime may give the space back only later, and die of that.
func free(req Request) (string, error) {
	err := os.Remove(fillFile)
	time.Sleep(req.stretch(250 * time.Millisecond))
	return "", err
}
