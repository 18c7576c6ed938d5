package process

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// clockTick is the unit of time in /proc.
const clockTick = 10 * time.Millisecond

// processTable lists the processes that have not exited.
func processTable() ([]proc, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var table []proc
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, alive := readProc(pid); alive {
				table = append(table, p)
			}
		}
	}
	return table, nil
}

func readProc(pid int) (p proc, alive bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return p, false
	}
	// The second field is the program's name in brackets, and may hold anything.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 22 {
		return p, false
	}
	field := func(number int) int64 { // as proc_pid_stat(5) numbers them
		value, _ := strconv.ParseInt(fields[number-3], 10, 64)
		return value
	}
	// A process shows as a zombie once its first thread has exited.
	if state, threads := fields[0], field(20); (state == "Z" || state == "X") && threads <= 1 {
		return p, false
	}
	return proc{pid: pid, parent: int(field(4)), session: int(field(6)), usage: sandbox.Stats{
		CPUTime:     time.Duration(field(14)+field(15)+field(16)+field(17)) * clockTick,
		MemoryBytes: field(24) * int64(os.Getpagesize()),
	}}, true
}

// environmentOf returns NUL-terminated entries, or nothing if it may not look.
func environmentOf(pid int) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return data
}
