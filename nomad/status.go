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
	for _, event := range taskEvents(alloc) {
		switch event.Type {
		case api.TaskTerminated:
			return exitFailure(event)
		case api.TaskDriverFailure, api.TaskSetupFailure, api.TaskFailedValidation:
			return sandbox.Fail(sandbox.StartFailed, "The sandbox could not start on node %s: %s", alloc.NodeName, event.DisplayMessage)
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
		return sandbox.Fail(sandbox.Lost, "The sandbox ended on node %s, and Nomad says only: %s.", alloc.NodeName, alloc.ClientDescription)
	}
	return nil
}

func nodeLost(name string) *sandbox.Failure {
	return sandbox.Fail(sandbox.NodeLost, "Nomad lost contact with the sandbox's node, %s. See `nomad node status`.", name)
}

func stoppedByNomad(alloc *api.AllocationListStub) *sandbox.Failure {
	return sandbox.Fail(sandbox.Lost, "Nomad stopped the sandbox on node %s: %s.", alloc.NodeName, cmp.Or(alloc.DesiredDescription, "it gave no reason"))
}

func exitFailure(event *api.TaskEvent) *sandbox.Failure {
	if message := event.Details["exit_message"]; event.ExitCode == 0 && message != "" {
		return sandbox.Fail(sandbox.Lost, "Nomad lost track of the sandbox, as it does when Docker restarts: %s.", message)
	}
	return exitOf(event).Explain("")
}

func exitOf(event *api.TaskEvent) nodeapi.Exit {
	return nodeapi.Exit{Status: event.ExitCode, OOMKilled: event.Details["oom_killed"] == "true"}
}

// firstExit is zero while the command has not ended.
func firstExit(alloc *api.AllocationListStub) nodeapi.Exit {
	for _, event := range taskEvents(alloc) {
		if event.Type == api.TaskTerminated {
			return exitOf(event)
		}
	}
	return nodeapi.Exit{}
}

func taskEvents(alloc *api.AllocationListStub) []*api.TaskEvent {
	if task := alloc.TaskStates[taskName]; task != nil {
		return task.Events
	}
	return nil
}

func classOf(job *api.Job) string {
	runtime, _ := job.TaskGroups[0].Tasks[0].Config["runtime"].(string)
	return strings.TrimPrefix(runtime, nodeapi.WrapperPrefix)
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
	return ended(sandbox.Fail(sandbox.NoNode, "Nomad has no node left for the sandbox (%s). See `nomad node status`.", why))
}

func plainDimension(dimension string) string {
	switch kind, _, _ := strings.Cut(dimension, ":"); kind {
	case "cpu", "cores":
		return sandbox.WordCPU
	case "devices":
		return sandbox.WordGPU
	default: // "memory" and "disk" are Nomad's words too
		return kind
	}
}

func ended(failure *sandbox.Failure) sandbox.Status {
	return sandbox.Status{Phase: sandbox.Ended, Failure: failure}
}
