package process

import (
	"context"
	"os/exec"
	"sync"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// A box is one sandbox that was started and not stopped.
type box struct {
	record
	folder folder

	supervisorPID int // 0 if an earlier hub died before it noted it

	life context.Context // ends when the command does, or a Stop begins
	end  context.CancelFunc

	// settled closes once the processes are gone and the output is complete.
	settled chan struct{}

	mu    sync.Mutex
	execs map[int]bool // pids of Exec's commands that have not been waited for

	status sandbox.Status // guarded by Runner.mu
}

func newBox(f folder, rec record) *box {
	b := &box{record: rec, folder: f, settled: make(chan struct{}), execs: map[int]bool{}}
	b.life, b.end = context.WithCancel(context.Background())
	b.status = sandbox.Status{ID: f.id(), Phase: sandbox.Running, Node: "localhost"}
	return b
}

// spawn adds a process, unless killProcesses may have begun, which would miss it.
// The channel closes when it has exited.
func (b *box) spawn(cmd *exec.Cmd) (<-chan struct{}, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.life.Err() != nil {
		return nil, notRunning(b.folder.id())
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	b.execs[cmd.Process.Pid] = true

	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.execs, cmd.Process.Pid)
	}()
	return exited, nil
}
