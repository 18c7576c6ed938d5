package process

import (
	"fmt"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// processTable lists the processes that have not exited. It asks ps, because
// sysctl tells neither memory nor CPU time.
func processTable() ([]proc, error) {
	ps := exec.Command("/bin/ps", "-ax", "-o", "pid=", "-o", "ppid=", "-o", "state=", "-o", "rss=", "-o", "time=")
	ps.Env = []string{"LC_ALL=C"}
	listing, err := ps.Output()
	if err != nil {
		return nil, err
	}
	var table []proc
	for line := range strings.Lines(string(listing)) {
		var (
			p            proc
			state        string
			kib, minutes int64
			seconds      float64
		)
		if _, err := fmt.Sscanf(strings.TrimSpace(line), "%d %d %s %d %d:%f", &p.pid, &p.parent, &state, &kib, &minutes, &seconds); err != nil {
			continue // ps prints dashes for a process that is exiting
		}
		if p.session, err = unix.Getsid(p.pid); err != nil || state[0] == 'Z' {
			continue
		}
		p.usage.MemoryBytes = kib << 10
		p.usage.CPUTime = time.Duration(minutes)*time.Minute + time.Duration(seconds*float64(time.Second))
		table = append(table, p)
	}
	return table, nil
}

// environmentOf returns NUL-terminated arguments and entries, or nothing if it
// may not look. macOS may withhold the entries of Apple's own programs.
func environmentOf(pid int) []byte {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return data
}
