package compute

import (
	"bytes"
	"context"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/kernel"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A job's sandbox waits for its files, since they are too large for the job's
// definition. They are sent only once it is recorded as running, and a sandbox
// that has been is never started again: so no crash can run a job twice.
const (
	awaitFiles   = `until [ -e .job/ready ]; do sleep 0.05; done; ` + setVariables + `exec "$@" <.job/inputs.json`
	receiveFiles = `if [ -e .job/ready ]; then cat >/dev/null; else tar -xmf -; fi`
	codeFile     = ".job/job.py"
)

// setVariables finds the packages' programs, and keeps Python from holding back
// output that would be lost if the job were stopped.
const setVariables = `export PYTHONUNBUFFERED=1; [ -z "$SANDHUB_ENVIRONMENT" ] || PATH=$SANDHUB_ENVIRONMENT/bin:$PATH; `

// A job is one that has no stored result yet.
type job struct {
	record store.Job
	cancel context.CancelFunc
	done   chan struct{}
}

func (s *Service) runInBackground(record store.Job) {
	wanted, cancel := context.WithCancel(s.ctx)
	j := &job{record: record, cancel: cancel, done: make(chan struct{})}
	s.mu.Lock()
	s.jobs[record.ID] = j
	s.mu.Unlock()
	s.spawn(func() {
		defer cancel()
		defer close(j.done)
		ended, err := s.runJob(wanted, &record)
		if err != nil {
			ended = store.Sandbox{EndedAt: time.Now().UTC(), Reason: &api.Reason{Cause: string(sandbox.StartFailed), Detail: err.Error()}}
			if wanted.Err() != nil {
				ended.Reason = &api.Reason{Cause: string(fleet.Stopped), Detail: cancelled}
			}
		}
		s.keepResult(record.Job, ended)
	})
}

const cancelled = "It was cancelled."

// runJob goes on from wherever the last hub left a job.
func (s *Service) runJob(wanted context.Context, record *store.Job) (store.Sandbox, error) {
	box := s.Fleet.Of(record.ID)
	if box == nil {
		ended, err := s.Store.SandboxOf(record.ID)
		if ended != nil {
			return *ended, nil
		} else if err == nil {
			box, err = s.startJob(wanted, *record)
		}
		if err != nil {
			return store.Sandbox{}, err
		}
	}
	defer context.AfterFunc(wanted, func() {
		if s.ctx.Err() == nil {
			box.Stop(fleet.Stopped, cancelled)
		}
	})()
	for failures := 0; box.Status().Live() && wanted.Err() == nil; {
		err := box.AwaitRunning(wanted)
		if err == nil {
			err = box.Run(wanted, sandbox.Command{Args: []string{"sh", "-c", receiveFiles}, Stdin: filesOf(record.Payload)})
		}
		if err == nil || !s.pause(box.Context(), time.Second) {
			break
		} else if _, outage := box.Stats(wanted); outage != nil {
			continue // its node does not answer, which says nothing of its image
		} else if failures++; failures == 10 && box.Uptime() < time.Since(s.opened) {
			box.Stop(fleet.NeverReady, "It could not be given its inputs, which takes sh and tar in the image: "+err.Error())
		}
	}
	status, err := box.AwaitEnd(s.ctx)
	if err != nil {
		return store.Sandbox{}, err
	}
	record.Credential = status.DescribeCredential()
	return box.Record(), nil
}

func (s *Service) startJob(ctx context.Context, record store.Job) (*fleet.Sandbox, error) {
	spec := record.Payload
	p, err := s.startable(record.Profile, store.Standing{Root: true}, nil) // its user was checked when it came
	if err != nil {
		return nil, err
	}
	if spec.Code != "" {
		spec.Command = kernel.ScriptCommand(codeFile)
	}
	use := store.Use{
		Kind: store.JobKind, User: record.User, Notebook: record.Notebook, Packages: spec.Packages,
		Command: append([]string{"sh", "-c", awaitFiles, "job"}, spec.Command...), Limit: limitOf(p.Runtime(), spec.Timeout),
	}
	if use.Environment, err = s.installer.Ensure(ctx, use, p); err != nil {
		return nil, err
	} else if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return s.Fleet.StartFor(record.ID, use, p)
}

// filesOf has the mark come last.
func filesOf(spec api.JobSpec) *bytes.Buffer {
	return fleet.Archive(map[string][]byte{".job/inputs.json": spec.Inputs, codeFile: []byte(spec.Code), ".job/ready": nil})
}

func (s *Service) keepResult(j api.Job, ended store.Sandbox) {
	reason := *ended.Reason
	j.State, j.Sandbox, j.EndedAt, j.ExitCode, j.Output = api.StateEnded, ended.ID, &ended.EndedAt, reason.ExitCode, reason.Output
	reason.Output, j.Reason = "", &reason
	for s.ctx.Err() == nil {
		err := s.Store.PutJob(store.Job{Job: j})
		if err == nil {
			break
		}
		s.Log.Error("could not record a job's result; will try again", "job", j.ID, "error", err)
		s.pause(s.ctx, 5*time.Second)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.jobs, j.ID)
}
