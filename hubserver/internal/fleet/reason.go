package fleet

import (
	"strings"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A Cause is a reason for which the hub stops a sandbox. Like the runner's
// causes, these are stored and appear in the API.
type Cause string

// The hub's causes.
const (
	Restarted   Cause = "restarted"
	Stopped     Cause = "stopped"      // on request; the seat stays
	SeatDeleted Cause = "seat-deleted" // by a logout, or with its workshop
	Idle        Cause = "idle"
	Lifetime    Cause = "max-lifetime"
	Closed      Cause = "workshop-closed"
	LeftLine    Cause = "left-line"   // its owner did not wait for it
	Surplus     Cause = "surplus"     // the warm pool no longer needs it, or has no room for it
	NeverReady  Cause = "never-ready" // its app did not answer in time

	Overran         Cause = "max-runtime" // a job, or a cell that would not stop
	Misbehaved      Cause = "misbehaved"  // a kernel that broke its protocol
	NotebookDeleted Cause = "notebook-deleted"
	Finished        Cause = "finished" // an installer
)

// Failures are the causes that nobody intended.
var Failures = []string{
	string(NeverReady), string(Misbehaved), string(sandbox.Exited), string(sandbox.OutOfMemory), string(sandbox.NoImage), string(sandbox.NoNode),
	string(sandbox.TooBig), string(sandbox.StartFailed), string(sandbox.NodeLost), string(sandbox.NodeDrained), string(sandbox.NodeRestarted),
	string(sandbox.Lost),
}

func (c Cause) because(detail string) *api.Reason {
	return &api.Reason{Cause: string(c), Detail: detail}
}

// keptOutput is enough for a stack trace, and small enough to keep for good.
const keptOutput = 4 << 10

func (s *Sandbox) reasonFor(failure *sandbox.Failure) *api.Reason {
	reason := &api.Reason{Cause: string(failure.Cause), Detail: failure.Detail, Output: tail(failure.Output, keptOutput)}
	if s.Use().Kind == store.JobKind {
		if reason.Output = tail(failure.Output, sandbox.MaxOutput); failure.OutputMissing {
			reason.Unsaved = outputMissing
		}
	}
	if failure.Cause == sandbox.Exited {
		reason.ExitCode = &failure.ExitCode
	}
	return reason
}

func tail(output string, kept int) string {
	return strings.Clone(strings.ToValidUTF8(output[max(0, len(output)-kept):], "\uFFFD"))
}
