package sandbox

import "fmt"

// A Phase is how far a runner has got with a sandbox.
type Phase string

// The phases, in order. A sandbox may skip any but the last.
const (
	Pulling  Phase = "pulling"  // a node is fetching the image
	Blocked  Phase = "blocked"  // it would fit on a node, but none has room now
	Starting Phase = "starting" // it has a node
	Running  Phase = "running"  // its command runs, but may not listen yet
	Ended    Phase = "ended"    // it will never run again, and awaits Stop
)

// Status is what a runner knows of one sandbox.
type Status struct {
	ID    string
	Phase Phase
	Node  string // the node's name, once there is one

	// ImageID is the id of the image that the Spec named, from Starting on.
	// It is empty on a runner that has no images.
	ImageID string

	// Lacking names what ran out while Blocked: "memory", "CPU", "GPU" or
	// "disk", or several joined by " and ".
	Lacking string

	// Failure says why it Ended.
	Failure *Failure
}

// The words of [Status.Lacking] and [Room.LimitBy].
const (
	WordMemory = "memory"
	WordCPU    = "CPU"
	WordGPU    = "GPU"
)

// A Cause is the kind of reason for which a sandbox ended. Causes are stored
// and appear in the API, so their values never change.
type Cause string

// The causes that a runner reports.
const (
	Exited        Cause = "exited"         // its command ended
	OutOfMemory   Cause = "out-of-memory"  // it went over its memory limit
	NoImage       Cause = "no-image"       // the image is on no node and cannot be pulled
	NoNode        Cause = "no-node"        // no node has the runtime, or is fit for sandboxes
	TooBig        Cause = "too-big"        // it would not fit on any node, even an empty one
	StartFailed   Cause = "start-failed"   // anything else that kept its command from running
	NodeLost      Cause = "node-lost"      // its node stopped answering
	NodeDrained   Cause = "node-drained"   // its node is being emptied, or was revoked
	NodeRestarted Cause = "node-restarted" // its node was shut down, or rebooted
	Lost          Cause = "lost"           // it vanished, or was stopped behind the hub's back
)

// A Failure is why a sandbox could not start, or ended without being stopped.
type Failure struct {
	Cause    Cause
	Detail   string // a full sentence for the admin, with the fix if one is known
	ExitCode int    // if Exited; 128+n after signal n
	Output   string // the end of the command's output, if there is any

	// OutputMissing is set if the output could not be had. Runner.Output may yet get it.
	OutputMissing bool
}

func (f *Failure) Error() string { return f.Detail }

// Fail returns a Failure whose Detail is formatted.
func Fail(cause Cause, format string, args ...any) *Failure {
	return &Failure{Cause: cause, Detail: fmt.Sprintf(format, args...)}
}
