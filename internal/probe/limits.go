package probe

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/procfs"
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

// hog takes its memory piece by piece. A small kernel refuses a large one outright, and kills nobody.
func hog(req Request) (string, error) {
	const piece = 4 << 20
	var held [][]byte
	for len(held)*piece < req.Bytes {
		held = append(held, bytes.Repeat([]byte{1}, piece))
	}
	runtime.KeepAlive(held)
	return "", nil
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
