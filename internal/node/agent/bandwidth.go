package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/moby/moby/api/types/container"

	"github.com/sandhub/sandhub/internal/node/cgroups"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A diskCap is a container's disk_bandwidth, which Docker or the wrapper's hook has set. The zero value is none.
type diskCap struct {
	bytesPerSecond int64
	throttle       cgroups.Throttle
	err            error // of finding the throttle
}

// findDiskCap looks for the disks itself if it is given none.
func findDiskCap(c container.InspectResponse, bytesPerSecond int64, disks []string) diskCap {
	limit := diskCap{bytesPerSecond: bytesPerSecond}
	if bytesPerSecond == 0 {
		return limit
	}
	if disks == nil {
		disks, limit.err = cgroups.Disks(c.HostnamePath)
	}
	if limit.err == nil {
		limit.throttle, limit.err = cgroups.FindThrottle("/", c.State.Pid, c.ID, disks)
	}
	return limit
}

// confirm sets the cap again, for a VM: Kata goes on when a hook fails.
func (limit diskCap) confirm(context.Context) error {
	err := limit.err
	if err == nil && limit.bytesPerSecond != 0 {
		err = limit.throttle.Set(limit.bytesPerSecond)
	}
	if err != nil {
		return cgroups.Unenforceable(err)
	}
	return nil
}

// secure ends a new sandbox that lacks one of its caps.
func (c *containers) secure(alloc string, d details) error {
	err := d.unshaped
	if err == nil && d.isVM {
		if err = retry(d.life, d.disk.confirm); err == nil {
			return c.secureVM(alloc, d)
		}
	}
	if err == nil {
		return nil
	}
	if d.life.Err() == nil {
		c.abort(alloc, d, &sandbox.Failure{Cause: sandbox.StartFailed, Detail: fmt.Sprintf("The sandbox was ended: %v.", err)})
	}
	return sandbox.ErrNotRunning
}

// adopt is secure for a sandbox that started while the agent was away. It ends none, since somebody may be at work there.
func (c *containers) adopt(alloc string, d details) error {
	if d.unshaped != nil {
		c.log.Warn("adopting a sandbox", "container", d.id, "error", d.cutOff)
	}
	if !d.isVM {
		return nil
	}
	if err := d.disk.confirm(d.life); err != nil && d.life.Err() == nil {
		c.log.Warn("adopting a VM", "container", d.id, "error", err)
	}
	return c.adoptVM(alloc, d)
}

// noteDiskCap keeps a cap past its container's life, which ends before the kill if the hub removes it.
func (c *containers) noteDiskCap(d details) {
	if d.disk.bytesPerSecond == 0 || d.disk.err != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.throttles[d.id] = d.disk.throttle
	context.AfterFunc(d.life, func() {
		time.AfterFunc(linger, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			delete(c.throttles, d.id)
		})
	})
}

// liftDiskCap lets a killed container end, which it cannot until the disk has taken all that it has queued.
func (c *containers) liftDiskCap(id, signal string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if throttle, capped := c.throttles[id]; capped && signal == sigkill {
		go throttle.Lift() //nolint:errcheck // usually the cgroup has gone
	}
}
