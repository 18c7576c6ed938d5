// Package sandbox defines what the hub needs from whatever runs sandboxes.
// Every implementation passes the suite in package sandboxtest.
package sandbox

import (
	"context"
	"errors"
	"io"
	"net"
	"time"
)

// A Runner starts sandboxes and is the only way into them. It belongs to one
// hub, and never lists or touches another hub's sandboxes. Sandboxes outlive
// the Runner: a new one for the same hub finds them again.
type Runner interface {
	// Start returns once the sandbox is handed over to run; Watch tells the
	// rest. Starting an id that exists does nothing. The error is a *Failure if
	// the start cannot succeed; after any other, trying again may work.
	Start(ctx context.Context, spec Spec) error

	// Stop ends a sandbox and removes every trace of it, also if it has ended
	// by itself. Stopping an unknown id is no error.
	Stop(ctx context.Context, id string) error

	// List returns the id of every sandbox that was started and not stopped.
	List(ctx context.Context) ([]string, error)

	// Watch reports the status of every sandbox, then each change, until ctx
	// ends. It may repeat a status or skip to a later one. Calls of report do
	// not overlap, and must not block or call the Runner.
	Watch(ctx context.Context, report func(Status))

	// Dial connects to a port of the sandbox, as its Spec numbers them. It is
	// cheap and fails at once while nothing listens, so it serves as a probe.
	Dial(ctx context.Context, id string, port int) (net.Conn, error)

	// Exec runs a command as the sandbox's user, in its working folder and with
	// its environment, and returns the exit code. It returns when ctx ends,
	// without waiting for a read of Stdin. The command inner.Program starts the
	// inner agent, which outlives it, and which Dial then reaches at inner.Port.
	Exec(ctx context.Context, id string, cmd Command) (int, error)

	// Stats measures a running sandbox.
	Stats(ctx context.Context, id string) (Stats, error)

	// Output returns the last MaxOutput bytes that a sandbox's command wrote, also
	// once it has ended. The error is a *Failure if its end turns out to have another cause.
	Output(ctx context.Context, id string) ([]byte, error)

	// ServeGateway passes on what sandboxes send to their gateway, until ctx ends.
	ServeGateway(ctx context.Context, g Gateway)
}

// A Caveated runner cannot always do as a Spec says, and tells how.
type Caveated interface {
	// Caveat is a sentence about headless sandboxes, or empty.
	Caveat() string
}

// MaxOutput bounds what is kept of a sandbox's output.
const MaxOutput = 64 << 10

// ErrNotRunning is wrapped by errors about a sandbox that is unknown, has not
// started yet, or has ended.
var ErrNotRunning = errors.New("the sandbox is not running")

// A Command is a process to add to a running sandbox. Any stream may be nil.
type Command struct {
	Args   []string
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer // unused with a Terminal, which has one output

	// Terminal, if set, gives the command a TTY and TERM=xterm-256color.
	Terminal *Terminal
}

// A Terminal is a TTY's first size, and the sizes that follow.
type Terminal struct {
	Size   Size
	Resize <-chan Size
}

// Size is a terminal's size in characters.
type Size struct {
	Cols uint16 `json:"cols"`
	Rows uint16 `json:"rows"`
}

// Stats is what a sandbox uses.
type Stats struct {
	CPUTime     time.Duration // since it started
	MemoryBytes int64
}
