package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapStartUpCode gives up the pages of this program that start-up has touched.
// The libraries of all its roles initialise themselves, which maps most of it for
// good. What is needed again comes back from the page cache.
func unmapStartUpCode() {
	self, _ := os.Executable()
	mappings, _ := os.ReadFile("/proc/self/smaps")
	var start, end uintptr
	var ownReadOnly bool
	for line := range strings.Lines(string(mappings)) {
		switch fields := strings.Fields(line); {
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			ownReadOnly = err == nil && !strings.Contains(fields[1], "w") && strings.HasSuffix(line, " "+self+"\n")
		case ownReadOnly && fields[0] == "Anonymous:" && fields[1] == "0": // so nothing in it differs from the file
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
