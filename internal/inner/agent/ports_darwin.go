package agent

import (
	"bytes"
	"net/netip"
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// listeningSockets returns those of processes with the mark.
func listeningSockets(mark string) (found []socket, err error) {
	// It fails when it finds none.
	listing, _ := exec.Command("/usr/sbin/lsof", "-nP", "-iTCP", "-sTCP:LISTEN", "-Fpcn").Output()
	marked, program := false, ""
	for line := range strings.Lines(string(listing)) {
		switch value := strings.TrimSpace(line[1:]); line[0] {
		case 'p':
			pid, _ := strconv.Atoi(value)
			environ, _ := unix.SysctlRaw("kern.procargs2", pid)
			marked = bytes.Contains(environ, []byte(mark))
		case 'c':
			program = value
		case 'n':
			if address, err := netip.ParseAddrPort(strings.Replace(value, "*", "[::]", 1)); marked && err == nil {
				found = append(found, socket{address, program})
			}
		}
	}
	return found, nil
}
