package nodeapi

import "github.com/sandhub/sandhub/internal/sandbox"

const (
	killedStatus  = 128 + 9
	crashedStatus = 2 // with which gVisor sometimes ends when the node has killed one of its processes
)

// An Exit is how Docker saw a sandbox's command end.
type Exit struct {
	Status int

	// OOMKilled stays set once any process was killed, though the command may have gone on.
	OOMKilled bool
}

// DependsOnClass reports whether Explain needs to be told the runtime class.
func (e Exit) DependsOnClass() bool { return e.likelyForMemory(Kata) || e.likelyForMemory(GVisor) }

// Kata's agent reports a kill for memory only for the further containers of a pod, so never to Docker.
func (e Exit) likelyForMemory(class string) bool {
	return class == Kata && e.Status == killedStatus && !e.OOMKilled || class == GVisor && e.Status == crashedStatus && e.OOMKilled
}

// Explain says why a sandbox of a runtime class has ended.
func (e Exit) Explain(class string) *sandbox.Failure {
	failure := sandbox.Fail(sandbox.Exited, "The sandbox's command exited with status %d.", e.Status)
	failure.ExitCode = e.Status
	switch {
	case e.OOMKilled && e.Status == killedStatus:
		failure.Cause, failure.Detail = sandbox.OutOfMemory, "The sandbox went over its memory limit. Give the profile more memory."
	case e.likelyForMemory(class):
		failure.Cause, failure.ExitCode = sandbox.OutOfMemory, killedStatus
		failure.Detail = "The sandbox's command was killed, most likely for going over its memory limit. Give the profile more memory."
	case e.OOMKilled:
		failure.Detail += " One of its processes had been killed for want of memory."
	}
	return failure
}
