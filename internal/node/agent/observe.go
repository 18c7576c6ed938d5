package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/sandbox"
)

func (c *containers) stats(ctx context.Context, alloc string) (sandbox.Stats, error) {
	target, err := c.running(alloc)
	if err != nil {
		return sandbox.Stats{}, err
	}
	resp, err := c.docker.ContainerStats(ctx, target.id, client.ContainerStatsOptions{})
	if err != nil {
		return sandbox.Stats{}, err
	}
	defer resp.Body.Close()
	var sample container.StatsResponse
	if err := json.NewDecoder(resp.Body).Decode(&sample); err != nil {
		return sandbox.Stats{}, fmt.Errorf("reading Docker's statistics: %w", err)
	}
	// Cache that the kernel can drop is not in use. Its name depends on the cgroup version.
	memory := sample.MemoryStats
	cache := max(memory.Stats["total_inactive_file"], memory.Stats["inactive_file"])
	return sandbox.Stats{
		CPUTime:     time.Duration(sample.CPUStats.CPUUsage.TotalUsage),
		MemoryBytes: int64(memory.Usage - min(cache, memory.Usage)),
	}, nil
}

func (c *containers) output(ctx context.Context, alloc string) ([]byte, error) {
	target, err := c.running(alloc)
	if err != nil {
		return nil, err
	}
	return c.tail(ctx, target.id)
}

// lastOutput fails with the real cause if the sandbox was made to end. Nomad takes
// that for an exit of its command, which may even have the status 0.
func (c *containers) lastOutput(ctx context.Context, alloc string) ([]byte, error) {
	c.mu.Lock()
	dead, stopped := c.dead[alloc], c.stopped[alloc]
	c.mu.Unlock()
	duringShutdown := c.stopping
	if dead != nil {
		duringShutdown = dead.duringShutdown
	}
	if duringShutdown() {
		return nil, nodeRestarted()
	}
	if stopped != nil {
		return nil, stopped
	}
	if dead != nil {
		if output, err := dead.output(); err == nil {
			return output, nil
		}
	}
	// Nomad may have seen the end first, and for a short command even before the agent saw the start.
	found, err := c.list(ctx, alloc)
	if err != nil {
		return nil, err
	} else if len(found) == 0 {
		return nil, sandbox.ErrNotRunning
	}
	output, err := c.outputOfEnded(ctx, found[0].ID)
	if errdefs.IsNotFound(err) {
		err = sandbox.ErrNotRunning
	}
	return output, err
}

func (c *containers) outputOfEnded(ctx context.Context, id string) ([]byte, error) {
	output, err := c.tail(ctx, id)
	if found, gone := c.docker.ContainerInspect(ctx, id, client.ContainerInspectOptions{}); gone == nil && endedWithAnEarlierBoot(found.Container, bootTime()) {
		return nil, nodeRestarted()
	}
	return output, err
}

func (c *containers) tail(ctx context.Context, id string) ([]byte, error) {
	logs, err := c.docker.ContainerLogs(ctx, id, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true})
	if err != nil {
		return nil, err
	}
	defer logs.Close()
	var end tailBuffer
	_, err = stdcopy.StdCopy(&end, &end, logs)
	return slices.Clone(end.last()), err
}

// A tailBuffer keeps the end of what is written to it.
type tailBuffer []byte

func (t *tailBuffer) Write(p []byte) (int, error) {
	if *t = append(*t, p...); len(*t) > 2*sandbox.MaxOutput {
		*t = append((*t)[:0], t.last()...)
	}
	return len(p), nil
}

func (t *tailBuffer) last() []byte { return (*t)[max(0, len(*t)-sandbox.MaxOutput):] }
