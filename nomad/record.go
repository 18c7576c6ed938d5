package nomad

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// concludeTimeout outlasts a restart of the node agent or of Docker.
const concludeTimeout = 30 * time.Second

// A record is what the runner knows of one sandbox. Runner.mu guards it, and is
// held by the callers of every method in this file but conclude and lastOutput.
type record struct {
	id        string
	starting  *attempt
	jobIndex  uint64                  // Nomad's, at which the job is known to exist; 0 before
	evalIndex uint64                  // of the last evaluation that failed to place it
	alloc     *api.AllocationListStub // the first; any later one is a replacement
	submitted *submission             // nil until Start is called
	imageID   string
	exit      nodeapi.Exit   // set before it has ended, and not after
	renewed   time.Time      // when its derived image was last asked for, while it waited
	status    sandbox.Status // as last reported
	ended     bool           // though its output may still be on the way
	stopped   bool
}

func (r *Runner) record(id string) *record {
	if r.sandboxes[id] == nil {
		r.sandboxes[id] = &record{id: id}
	}
	return r.sandboxes[id]
}

// recordOfJob returns nil unless the job is a sandbox of this hub that may still change.
func (r *Runner) recordOfJob(jobID string) *record {
	id, ours := r.sandboxID(jobID)
	if rec := r.sandboxes[id]; ours && rec != nil && !rec.ended && !rec.stopped {
		return rec
	}
	return nil
}

func (r *Runner) sawJob(jobID string, index uint64, imageID string) {
	if id, ours := r.sandboxID(jobID); ours {
		rec := r.record(id)
		rec.jobIndex = cmp.Or(rec.jobIndex, index)
		rec.imageID = cmp.Or(imageID, rec.imageID)
	}
}

func (r *Runner) sawJobStopped(jobID string) {
	if rec := r.recordOfJob(jobID); rec != nil {
		r.advance(rec, ended(sandbox.Fail(sandbox.Lost, "The sandbox's job, %s, was stopped in Nomad by someone other than the hub.", jobID)))
	}
}

func (r *Runner) sawAlloc(alloc *api.AllocationListStub) {
	rec := r.recordOfJob(alloc.JobID)
	switch {
	case rec == nil:
	case rec.alloc != nil && rec.alloc.ID != alloc.ID:
		r.advance(rec, replaced())
	case rec.alloc == nil || alloc.ModifyIndex > rec.alloc.ModifyIndex:
		status := allocStatus(alloc)
		rec.exit = firstExit(alloc)
		rec.alloc = &api.AllocationListStub{ID: alloc.ID, NodeID: alloc.NodeID, NodeName: alloc.NodeName, ModifyIndex: alloc.ModifyIndex, CreateTime: alloc.CreateTime}
		if eviction := r.eviction(alloc); eviction != nil && (status.Failure == nil || status.Failure.Cause == sandbox.Lost) {
			status = ended(eviction)
		}
		r.advance(rec, status)
	}
}

func (r *Runner) sawReplacement(jobID string) {
	if rec := r.recordOfJob(jobID); rec != nil {
		r.advance(rec, replaced())
	}
}

func replaced() sandbox.Status {
	return ended(sandbox.Fail(sandbox.Lost, "Nomad replaced the sandbox, as `nomad alloc stop` makes it do, so its files are gone."))
}

func (r *Runner) sawEval(eval *api.Evaluation) {
	rec, reasons := r.recordOfJob(eval.JobID), eval.FailedTGAllocs[taskName]
	if rec != nil && rec.alloc == nil && reasons != nil && eval.ModifyIndex > rec.evalIndex {
		rec.evalIndex = eval.ModifyIndex
		r.advance(rec, unplacedStatus(reasons))
	}
}

func (r *Runner) sawNode(n node) {
	if n.index < r.nodes[n.id].index {
		return
	}
	r.nodes[n.id] = n
	for _, rec := range r.sandboxes {
		if rec.alloc == nil || rec.alloc.NodeID != n.id || rec.ended || rec.stopped {
			continue
		}
		if eviction := r.eviction(rec.alloc); eviction != nil {
			r.advance(rec, ended(eviction))
		}
	}
}

func (r *Runner) advance(rec *record, status sandbox.Status) {
	if status.Phase != sandbox.Ended {
		r.publish(rec, status)
		return
	}
	rec.ended = true
	if rec.alloc != nil {
		status.Node = rec.alloc.NodeName
	}
	go r.conclude(rec, rec.alloc, status)
}

// conclude reports an end, with the command's last output if the node still has it.
func (r *Runner) conclude(rec *record, alloc *api.AllocationListStub, status sandbox.Status) {
	ctx, cancel := context.WithTimeout(context.Background(), concludeTimeout)
	defer cancel()
	if status.Failure.Cause == sandbox.Exited && rec.exit.DependsOnClass() {
		if job, _, err := r.nomad.Jobs().Info(r.jobID(rec.id), query(ctx)); err == nil {
			status.Failure = rec.exit.Explain(classOf(job))
		}
	}
	var err error
	switch status.Failure.Cause {
	case sandbox.Exited, sandbox.OutOfMemory:
		status.Failure.Output, err = r.lastOutput(ctx, alloc)
		if failure, ok := errors.AsType[*sandbox.Failure](err); ok {
			status.Failure = failure
		}
		status.Failure.OutputMissing = err != nil
	case sandbox.Lost, sandbox.NodeLost, sandbox.NodeDrained, sandbox.NoNode:
		// Nomad would yet place it, or a replacement, and an ended sandbox never runs again.
		_, _, err = r.nomad.Jobs().Deregister(r.jobID(rec.id), false, write(ctx))
	default:
	}
	if err != nil {
		r.log.Debug("concluding an ended sandbox", "sandbox", rec.id, "error", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.publish(rec, status)
}

// lastOutput waits for an agent that cannot answer, since only that knows if the end was the command's doing.
func (r *Runner) lastOutput(ctx context.Context, alloc *api.AllocationListStub) (string, error) {
	for delay := minRetry; ; delay = min(2*delay, maxRetry) {
		var output []byte
		n, err := r.nodeByID(ctx, alloc.NodeID)
		if err == nil {
			output, err = n.agent.LastOutput(ctx, alloc.ID)
		}
		if err == nil || n.lost || isNotFound(err) || isHopeless(err) || errors.Is(err, sandbox.ErrNotRunning) {
			return string(output), err
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return "", err
		}
	}
}

func (r *Runner) publish(rec *record, status sandbox.Status) {
	status.ID = rec.id
	if rec.alloc != nil {
		status.ImageID = rec.imageID
	}
	if rec.stopped || status == rec.status {
		return
	}
	rec.status = status
	for w := range r.watchers {
		w.report(status)
	}
}
