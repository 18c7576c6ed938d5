package nomad

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

var _ sandbox.RoomCounter = (*Runner)(nil)

// Room implements [sandbox.RoomCounter]. Jobs in namespaces that the token cannot read are not counted.
func (r *Runner) Room(ctx context.Context, spec sandbox.Spec) (sandbox.Room, error) {
	d, err := r.demandOf(spec)
	if err != nil {
		return sandbox.Room{}, err
	}
	nodes, err := r.candidates(ctx, d)
	// One profile's nodes must not hide the room that others have.
	if _, down := errors.AsType[downError](err); down && r.anyNodeWorks(ctx) {
		err = sandbox.Fail(sandbox.NoNode, "For now, %v. See `sandhub nodes`.", err)
	}
	if err == nil {
		nodes, err = r.ableToStart(ctx, nodes, spec.Image)
	}
	if err != nil {
		return sandbox.Room{}, err
	}
	allocs, err := r.liveAllocs(ctx)
	return r.countRoom(d, nodes, allocs), err
}

func (r *Runner) anyNodeWorks(ctx context.Context) bool {
	nodes, _ := r.knownNodes(ctx)
	return slices.ContainsFunc(nodes, func(n node) bool { return n.fit && n.up && !n.dockerDown })
}

// ableToStart returns the nodes that have an image or, if none has, those that a start would ask to pull it.
// If all are only slow to say, it returns them all.
func (r *Runner) ableToStart(ctx context.Context, nodes []node, image string) (able []node, err error) {
	ctx, cancel := context.WithTimeout(ctx, laggardTimeout)
	defer cancel()
	answers := r.askForImage(ctx, nodes, nodeapi.ImageRequest{Name: image})
	switch _, able, err = answers.agreed(); {
	case errors.Is(err, context.DeadlineExceeded):
		return nodes, nil
	case err != nil && !isHopeless(err):
		return nil, sandbox.Fail(sandbox.NoNode, "No node that suits the profile has an agent that serves. See `sandhub nodes`.")
	case !isAbsent(err):
		return able, err
	}
	for _, answer := range answers {
		if isAbsent(answer.err) {
			able = append(able, answer.node)
		}
	}
	return able, nil
}

func (r *Runner) liveAllocs(ctx context.Context) ([]*api.AllocationListStub, error) {
	allocs, _, err := r.nomad.Allocations().List((&api.QueryOptions{
		Namespace: api.AllNamespacesNamespace,
		Filter:    `ClientStatus == "pending" or ClientStatus == "running"`,
		Params:    map[string]string{"resources": "true", "task_states": "false"},
	}).WithContext(ctx))
	if err != nil {
		return nil, fmt.Errorf("listing Nomad's allocations: %w", err)
	}
	return allocs, nil
}

func (r *Runner) countRoom(d demand, nodes []node, allocs []*api.AllocationListStub) sandbox.Room {
	var room sandbox.Room
	mhz, most := d.mhz(slowestCore(nodes)), -1
	for _, n := range nodes {
		withoutUs := n.capacity(d)
		now := withoutUs
		for _, alloc := range allocs {
			if alloc.NodeID != n.id {
				continue
			}
			now.subtract(d, alloc)
			if _, ours := r.sandboxID(alloc.JobID); !ours {
				withoutUs.subtract(d, alloc)
			}
		}
		total, limit := withoutUs.fit(d, mhz)
		free, _ := now.fit(d, mhz)
		room.Total, room.Free = room.Total+total, room.Free+free
		if total > most { // nodes may differ, and the roomiest says most
			most, room.LimitBy = total, limit
		}
	}
	return room
}

// A capacity is what is left of a node. Only GPUs that suit a demand count.
type capacity struct{ mhz, memoryMB, gpus int64 }

func (n node) capacity(d demand) capacity {
	c := capacity{mhz: n.mhz, memoryMB: n.memoryMB}
	for _, model := range n.gpus {
		if d.gpu != nil && d.gpu.MatchString(model) {
			c.gpus++
		}
	}
	return c
}

func (c *capacity) subtract(d demand, alloc *api.AllocationListStub) {
	if alloc.AllocatedResources == nil {
		return
	}
	for _, task := range alloc.AllocatedResources.Tasks {
		c.mhz -= task.Cpu.CpuShares
		c.memoryMB -= task.Memory.MemoryMB
		for _, device := range task.Devices {
			if d.gpu != nil && device.Vendor+"/"+device.Type == gpuDevice && d.gpu.MatchString(device.Name) {
				c.gpus -= int64(len(device.DeviceIDs))
			}
		}
	}
}

// fit counts the sandboxes that fit, and names what runs out first.
func (c capacity) fit(d demand, mhz int64) (int, string) {
	count, limit := c.memoryMB/d.memoryMB, sandbox.WordMemory
	if byCPU := c.mhz / mhz; byCPU < count {
		count, limit = byCPU, sandbox.WordCPU
	}
	if d.gpu != nil && c.gpus <= count {
		count, limit = c.gpus, sandbox.WordGPU
	}
	return int(max(count, 0)), limit
}
