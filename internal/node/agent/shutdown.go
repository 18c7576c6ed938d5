package agent

import (
	"context"
	"errors"
	"maps"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"github.com/prometheus/procfs"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// shutdownMark ends the name of a container that a shutdown ended. Docker keeps it across the boot.
const shutdownMark = "-shutdown"

// foundDeadStatus is what Docker gives a container that it finds dead when it starts.
const foundDeadStatus = 255

func nodeRestarted() *sandbox.Failure {
	return &sandbox.Failure{Cause: sandbox.NodeRestarted, Detail: "The sandbox's node was restarted, or shut down."}
}

// systemIsStopping says no on a machine without systemd.
func systemIsStopping() bool {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	for {
		state, err := exec.CommandContext(ctx, "systemctl", "is-system-running").Output()
		// systemd signals all of the agent's processes, and may catch this one too.
		if exit, ended := errors.AsType[*exec.ExitError](err); !ended || exit.Exited() {
			return strings.TrimSpace(string(state)) == "stopping"
		}
	}
}

// leave is the agent's last act. If the machine is going down, it ends the sandboxes, and
// gives a hub on another machine the time to ask why and to remove them.
func (s *server) leave(ctx context.Context) {
	if !s.containers.stopping() {
		return
	}
	s.leaving.Store(true)
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	s.containers.endForShutdown(ctx)
	for s.hubs.connected() && s.containers.awaitedByAHub() {
		if pause(ctx, 100*time.Millisecond) != nil {
			return
		}
	}
}

func (c *containers) awaitedByAHub() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.live)+len(c.dead) > 0
}

// endForShutdown does not leave it to systemd, which would wait for any
// sandbox that ignores SIGTERM: 90 seconds, and for a VM 300.
func (c *containers) endForShutdown(ctx context.Context) {
	list, err := c.docker.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: c.filter()})
	if err != nil {
		c.log.Warn("listing the sandboxes to end for the shutdown", "error", err)
	}
	c.mu.Lock()
	dead := maps.Clone(c.dead)
	c.mu.Unlock()
	var ending sync.WaitGroup
	for _, found := range list.Items {
		if earlier := dead[found.Labels[c.keyLabel()]]; earlier != nil && !earlier.duringShutdown() {
			continue
		}
		ending.Go(func() {
			_, err := c.docker.ContainerRename(ctx, found.ID, client.ContainerRenameOptions{NewName: found.ID + shutdownMark})
			if found.State == container.StateRunning {
				_, errKill := c.docker.ContainerKill(ctx, found.ID, client.ContainerKillOptions{})
				err = errors.Join(err, errKill)
			}
			if err != nil {
				c.log.Debug("ending a sandbox for the shutdown", "error", err) // usually it has just ended
			}
		})
	}
	ending.Wait()
}

// endedWithAnEarlierBoot also knows a container that was running when the power went.
func endedWithAnEarlierBoot(found container.InspectResponse, booted time.Time) bool {
	started, _ := time.Parse(time.RFC3339Nano, found.State.StartedAt)
	finished, _ := time.Parse(time.RFC3339Nano, found.State.FinishedAt)
	return strings.HasSuffix(found.Name, shutdownMark) ||
		(found.State.ExitCode == foundDeadStatus && started.Before(booted) && !finished.Before(booted))
}

// bootTime is when the first process started, or zero if that cannot be read.
func bootTime() time.Time {
	first, err := procfs.NewProc(1)
	if err != nil {
		return time.Time{}
	}
	stat, err := first.Stat()
	if err != nil {
		return time.Time{}
	}
	seconds, _ := stat.StartTime()
	return time.Unix(int64(seconds), 0)
}
