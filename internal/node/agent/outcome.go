package agent

import (
	"context"
	"errors"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// These keep the ledger in step with Docker.

func (l *launcher) sawStart(job string, labels map[string]string) {
	e := l.ledger.adopt(job, labels)
	go func() {
		if _, err := l.containers.secured(job); err == nil {
			l.ledger.advance(e, sandbox.Running, nil)
		}
	}()
}

func (l *launcher) sawDeath(job string, labels map[string]string) {
	go l.conclude(job, l.ledger.adopt(job, labels))
}

// sawAll finds those that were removed while no event could tell.
func (l *launcher) sawAll(listed map[string]bool) {
	go l.lookAtEngine(l.life) //nolint:errcheck // Docker may have new settings. If it is away again, another resync follows
	for job, e := range l.ledger.unended() {
		if !listed[job] {
			go l.conclude(job, e)
		}
	}
}

// conclude records how a sandbox has ended, if it has. It waits for Docker if that is away.
func (l *launcher) conclude(job string, e *entry) {
	<-e.launched // a start that fails knows better
	persist(l.life, l.log, "asking how a sandbox ended", func(ctx context.Context) error {
		failure, err := l.outcome(ctx, job, e.Class)
		// A hub that removes it wants to hear no more, and its room is free only when that is done.
		if failure != nil && e.wanted.Err() == nil {
			l.ledger.advance(e, sandbox.Ended, failure)
		}
		return err
	})
}

// outcome is nil for a sandbox that runs.
func (l *launcher) outcome(ctx context.Context, job, class string) (*sandbox.Failure, error) {
	found, errState := l.docker.ContainerInspect(ctx, job, client.ContainerInspectOptions{})
	state := found.Container.State
	if errState == nil && state.Running {
		return nil, nil
	}
	output, err := l.containers.lastOutput(ctx, job)
	if failure, madeToEnd := errors.AsType[*sandbox.Failure](err); madeToEnd {
		return failure, nil
	}
	switch {
	case errdefs.IsNotFound(errState):
		return sandbox.Fail(sandbox.Lost, "The sandbox's container was removed by someone other than the hub."), nil
	case errState != nil:
		return nil, errState
	case client.IsErrConnectionFailed(err):
		return nil, err
	case state.Status == container.StateCreated:
		return sandbox.Fail(sandbox.StartFailed, "Docker stopped while it was starting the sandbox."), nil
	}
	failure := nodeapi.Exit{Status: state.ExitCode, OOMKilled: state.OOMKilled}.Explain(class)
	failure.Output, failure.OutputMissing = string(output), err != nil
	return failure, nil
}
