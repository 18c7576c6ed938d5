package process

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// relayGrace is how long a process that escaped the sweep, and holds the
// output open, can delay the news that a sandbox has ended.
const relayGrace = 2 * time.Second

func (r *Runner) adopt() error {
	entries, err := os.ReadDir(r.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() || !validID.MatchString(entry.Name()) {
			continue
		}
		f := folder(filepath.Join(r.dir, entry.Name()))
		// A hub that died in Start or Stop left no whole record, and no process
		// either. Such a sandbox is reported as lost, and so gets stopped.
		rec, err := f.readRecord()
		if _, torn := errors.AsType[*json.SyntaxError](err); err != nil && !torn && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		b := newBox(f, rec)
		b.supervisorPID, _ = f.readNumber(pidFile)
		if !isHeld(f.path(supervisorFIFO)) {
			b.end()
			b.status.Phase, b.status.Failure = sandbox.Ended, b.failure()
		}
		if err := r.follow(b); err != nil {
			return err
		}
	}
	return nil
}

// follow makes a sandbox known, and reports its end when that comes.
func (r *Runner) follow(b *box) error {
	exited, err := awaitRelease(r.open, b.folder.path(supervisorFIFO))
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.boxes[b.status.ID] = b
	r.publish(b.status)

	go func() {
		defer close(b.settled)
		<-exited
		if r.open.Err() == nil {
			r.recordEnd(b)
		}
	}()
	return nil
}

func (r *Runner) recordEnd(b *box) {
	expected := b.life.Err() != nil
	b.end()
	if err := b.killProcesses(); err != nil {
		r.log.Warn("a sandbox that ended left processes behind", "sandbox", b.folder.id(), "error", err)
	}
	r.awaitRelay(b)
	failure := b.failure()

	r.mu.Lock()
	defer r.mu.Unlock()
	b.status.Phase, b.status.Failure = sandbox.Ended, failure
	if !expected {
		r.publish(b.status)
	}
}

func (r *Runner) awaitRelay(b *box) {
	if flushed, err := awaitRelease(r.open, b.folder.path(relayFIFO)); err == nil {
		select {
		case <-flushed:
		case <-time.After(relayGrace):
		}
	}
}

func (b *box) failure() *sandbox.Failure {
	output, _ := b.folder.readOutput() // the cause matters even without it
	code, err := b.folder.readNumber(exitFile)
	if err != nil {
		return &sandbox.Failure{
			Cause:  sandbox.Lost,
			Detail: "The sandbox's processes are gone: they were killed, or the machine restarted.",
			Output: string(output),
		}
	}
	return &sandbox.Failure{
		Cause:    sandbox.Exited,
		Detail:   fmt.Sprintf("The command exited with code %d.", code),
		ExitCode: code,
		Output:   string(output),
	}
}
