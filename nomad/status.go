package nomad

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const killedStatus = 128 + 9

// allocStatus reads a sandbox's status from its allocation.
func allocStatus(alloc *api.AllocationListStub) sandbox.Status {
	status := sandbox.Status{Phase: sandbox.Starting, Node: alloc.NodeName, Failure: allocFailure(alloc)}
	if status.Failure != nil {
		status.Phase = sandbox.Ended
	} else if alloc.ClientStatus == api.AllocClientStatusRunning {
		status.Phase = sandbox.Running
	}
	return status
}

func allocFailure(alloc *api.AllocationListStub) *sandbox.Failure {
	var events []*api.TaskEvent
	if task := alloc.TaskStates[taskName]; task != nil {
		events = task.Events
	}
	for _, event := range events {
		switch event.Type {
		case api.TaskTerminated:
			return exitFailure(event)
		case api.TaskDriverFailure, api.TaskSetupFailure, api.TaskFailedValidation:
			return fail(sandbox.StartFailed, "The sandbox could not start on node %s: %s", alloc.NodeName, event.DisplayMessage)
		case api.TaskKilling: // an exit after this is not the command's doing
			return stoppedByNomad(alloc)
		}
	}
	switch {
	case alloc.ClientStatus == api.AllocClientStatusLost, alloc.ClientStatus == api.AllocClientStatusUnknown:
		return nodeLost(alloc.NodeName)
	case alloc.DesiredStatus != api.AllocDesiredStatusRun:
		return stoppedByNomad(alloc)
	case alloc.ClientStatus == api.AllocClientStatusFailed, alloc.ClientStatus == api.AllocClientStatusComplete:
		return fail(sandbox.Lost, "The sandbox ended on node %s, and Nomad says only: %s.", alloc.NodeName, alloc.ClientDescription)
	}
	return nil
}

func nodeLost(name string) *sandbox.Failure {
	return fail(sandbox.NodeLost, "Nomad lost contact with the sandbox's node, %s. See `nomad node status`.", name)
}

func stoppedByNomad(alloc *api.AllocationListStub) *sandbox.Failure {
	return fail(sandbox.Lost, "Nomad stopped the sandbox on node %s: %s.", alloc.NodeName, cmp.Or(alloc.DesiredDescription, "it gave no reason"))
}

func exitFailure(event *api.TaskEvent) *sandbox.Failure {
	var failure *sandbox.Failure
	switch message := event.Details["exit_message"]; {
	// Docker's mark stays once any process was killed, though the command may have gone on.
	case event.Details["oom_killed"] == "true" && event.ExitCode == killedStatus:
		failure = fail(sandbox.OutOfMemory, "The sandbox went over its memory limit. Give the profile more memory.")
	case event.ExitCode == 0 && message != "":
		return fail(sandbox.Lost, "Nomad lost track of the sandbox, as it does when Docker restarts: %s.", message)
	default:
		failure = fail(sandbox.Exited, "The sandbox's command exited with status %d.", event.ExitCode)
		if event.Details["oom_killed"] == "true" {
			failure.Detail += afterAKill
		}
	}
	failure.ExitCode = event.ExitCode
	return failure
}

// gVisor sometimes ends with crashedStatus when the node has killed one of its processes.
const (
	crashedStatus = 2
	afterAKill    = " One of its processes had been killed for want of memory."
)

// mayBeForMemory reports an exit that its runtime may explain.
func mayBeForMemory(f *sandbox.Failure) bool {
	return f.Cause == sandbox.Exited && (f.ExitCode == killedStatus || (f.ExitCode == crashedStatus && strings.HasSuffix(f.Detail, afterAKill)))
}

// killedForMemory explains such an exit, or is nil. Kata's agent reports a kill for memory
// only for the further containers of a pod, so never to Docker.
func killedForMemory(job *api.Job, exitCode int) *sandbox.Failure {
	runtime := job.TaskGroups[0].Tasks[0].Config["runtime"]
	if (runtime != nodeapi.KataRuntime || exitCode != killedStatus) && (runtime != runtimePrefix+"gvisor" || exitCode != crashedStatus) {
		return nil
	}
	failure := fail(sandbox.OutOfMemory, "The sandbox's command was killed, most likely for going over its memory limit. Give the profile more memory.")
	failure.ExitCode = killedStatus
	return failure
}

// unplacedStatus reads a sandbox's status from the scheduler's reasons for not placing it.
func unplacedStatus(reasons *api.AllocationMetric) sandbox.Status {
	var lacking []string
	for dimension := range reasons.DimensionExhausted {
		lacking = append(lacking, plainDimension(dimension))
	}
	lacking = slices.Compact(slices.Sorted(slices.Values(lacking)))
	if len(lacking) == 0 && len(reasons.QuotaExhausted) > 0 {
		lacking = []string{"quota"}
	}
	if len(lacking) > 0 {
		return sandbox.Status{Phase: sandbox.Blocked, Lacking: strings.Join(lacking, " and ")}
	}
	why := cmp.Or(strings.Join(slices.Sorted(maps.Keys(reasons.ConstraintFiltered)), "; "), "none is ready")
	return ended(fail(sandbox.NoNode, "Nomad has no node left for the sandbox (%s). See `nomad node status`.", why))
}

func plainDimension(dimension string) string {
	switch kind, _, _ := strings.Cut(dimension, ":"); kind {
	case "cpu", "cores":
		return wordCPU
	case "devices":
		return wordGPU
	default: // "memory" and "disk" are Nomad's words too
		return kind
	}
}

func ended(failure *sandbox.Failure) sandbox.Status {
	return sandbox.Status{Phase: sandbox.Ended, Failure: failure}
}
