package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandhub/sandhub/internal/inner"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// markVariable has a random value for each sandbox. Being inherited, it gives
// away daemons and the jobs of closed terminals, also to a later hub.
const markVariable = inner.MarkVariable

// killLimit gives up on processes that are stuck in the kernel.
const killLimit = 10 * time.Second

// A proc is a row of the machine's process table.
type proc struct {
	pid, parent, session int
	usage                sandbox.Stats
}

// knownSessions returns the sessions whose leaders are alive and the sandbox's.
func (b *box) knownSessions() map[int]bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	sessions := maps.Clone(b.execs)
	if b.supervisorPID > 1 && isHeld(b.folder.path(supervisorFIFO)) {
		sessions[b.supervisorPID] = true
	}
	return sessions
}

// members returns the sandbox's processes: those with its mark, those in one
// of sessions, and all their descendants. It adds their sessions to sessions,
// which is sound because no process can join a session that it was not born in.
func (b *box) members(sessions map[int]bool) ([]proc, error) {
	table, err := processTable()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	mark := []byte("\x00" + b.Mark + "\x00")
	for _, p := range table {
		if b.Mark != "" && !sessions[p.session] && bytes.Contains(append([]byte{0}, environmentOf(p.pid)...), mark) {
			sessions[p.session] = true
		}
	}

	// A child is in the hub's session between its fork and its setsid.
	hubSession, err := unix.Getsid(0)
	if err != nil {
		return nil, err
	}
	var members []proc
	found := map[int]bool{}
	for grew := true; grew; {
		grew = false
		for _, p := range table {
			if !found[p.pid] && p.session > 1 && p.session != hubSession && (sessions[p.session] || found[p.parent]) {
				members = append(members, p)
				found[p.pid], sessions[p.session], grew = true, true, true
			}
		}
	}
	return members, nil
}

// killProcesses kills the sandbox's processes, and those that they fork meanwhile.
func (b *box) killProcesses() error {
	sessions := b.knownSessions()
	deadline := time.Now().Add(killLimit)
	for pause := time.Millisecond; ; pause *= 2 {
		members, err := b.members(sessions)
		if err != nil {
			return err
		}
		var dying []int
		for _, p := range members {
			// What was started with sudo is out of reach, however long we try.
			if err := unix.Kill(p.pid, unix.SIGKILL); !errors.Is(err, unix.EPERM) {
				dying = append(dying, p.pid)
			}
		}
		if len(dying) == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("processes %v outlive SIGKILL; look for a hung disk or mount", dying)
		}
		time.Sleep(pause)
	}
}

// Stats implements [sandbox.Runner]. Memory that processes share counts for each.
func (r *Runner) Stats(_ context.Context, id string) (total sandbox.Stats, err error) {
	b, err := r.running(id)
	if err != nil {
		return total, err
	}
	members, err := b.members(b.knownSessions())
	for _, p := range members {
		total.CPUTime += p.usage.CPUTime
		total.MemoryBytes += p.usage.MemoryBytes
	}
	return total, err
}
