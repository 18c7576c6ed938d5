package nomad

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

const runtimesAttribute = "driver.docker.runtimes"

// A node is what the runner needs to know of a Nomad client.
type node struct {
	id, name   string
	index      uint64
	agent      nodeapi.Client
	revoked    bool
	up         bool // Nomad hears from it
	lost       bool // Nomad has given up on it, which is more than not being up yet
	draining   bool
	drainedAt  time.Time // when a drain last finished
	dockerDown bool
	eligible   bool
	fit        bool
	spot       bool
	runtimes   []string
	gpus       []string // the model of each healthy one
	mhzPerCore int64
	mhz        int64 // all that jobs may reserve, as is the memory
	memoryMB   int64
}

func (r *Runner) newNode(n *api.Node) node {
	if why := r.revocation(n.Name); why != nil {
		return revokedNode(n, why)
	}
	docker := n.Drivers["docker"]
	out := node{
		id: n.ID, name: n.Name, index: n.ModifyIndex,
		agent:      nodeapi.Client{NodeID: n.ID, Socket: n.Meta[nodeapi.MetaSocket], Address: n.Meta[nodeapi.MetaAddress]},
		lost:       n.Status == api.NodeStatusDown || n.Status == api.NodeStatusDisconnected,
		draining:   n.DrainStrategy != nil,
		spot:       n.Meta[nodeapi.MetaSpot] == "true",
		up:         n.Status == api.NodeStatusReady,
		dockerDown: docker == nil || !docker.Healthy,
		eligible:   n.SchedulingEligibility == api.NodeSchedulingEligible && (n.NodePool == "" || n.NodePool == api.NodePoolDefault),
		fit:        n.Meta[nodeapi.MetaFit] == "true",
		runtimes:   strings.Split(n.Attributes[runtimesAttribute], ","),
	}
	if r.credentials != nil {
		out.agent.TLS = r.credentials.ReachNode(n.Name)
	}
	if n.LastDrain != nil && n.LastDrain.Status == api.DrainStatusComplete {
		out.drainedAt = n.LastDrain.UpdatedAt
	}
	if total := n.NodeResources; total != nil {
		out.mhz, out.memoryMB = total.Cpu.CpuShares, total.Memory.MemoryMB
		out.mhzPerCore = out.mhz / max(int64(total.Cpu.TotalCpuCores), 1)
		out.gpus = healthyGPUs(total.Devices)
	}
	if reserved := n.ReservedResources; reserved != nil {
		out.mhz -= int64(reserved.Cpu.CpuShares)
		out.memoryMB -= int64(reserved.Memory.MemoryMB)
	}
	return out
}

func healthyGPUs(devices []*api.NodeDeviceResource) (models []string) {
	for _, device := range devices {
		for _, instance := range device.Instances {
			if instance.Healthy && device.Vendor+"/"+device.Type == gpuDevice {
				models = append(models, device.Name)
			}
		}
	}
	return models
}

// eviction says why its node cannot keep an allocation, or is nil if it can.
// Nomad would let a batch job run until a drain's deadline.
func (r *Runner) eviction(alloc *api.AllocationListStub) *sandbox.Failure {
	// By the name that it had then, since Nomad may have forgotten the node, or let it take another.
	if why := r.revocation(alloc.NodeName); why != nil {
		return why
	}
	switch n := r.nodes[alloc.NodeID]; {
	case n.draining, time.Unix(0, alloc.CreateTime).Before(n.drainedAt):
		return sandbox.Fail(sandbox.NodeDrained, "The sandbox's node, %s, was drained in Nomad.", n.name)
	case n.lost:
		return nodeLost(n.name)
	}
	return nil
}

// knownNodes asks Nomad only if the event stream is not being followed.
func (r *Runner) knownNodes(ctx context.Context) ([]node, error) {
	r.mu.Lock()
	nodes, current := slices.Collect(maps.Values(r.nodes)), r.current
	r.mu.Unlock()
	if current {
		return nodes, nil
	}
	return r.fetchNodes(ctx)
}

func (r *Runner) fetchNodes(ctx context.Context) ([]node, error) {
	stubs, _, err := r.nomad.Nodes().List(query(ctx))
	if err != nil {
		return nil, fmt.Errorf("listing Nomad's nodes: %w", err)
	}
	nodes := make([]node, len(stubs))
	for i, stub := range stubs {
		if nodes[i], err = r.fetchNode(ctx, stub.ID); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

func (r *Runner) fetchNode(ctx context.Context, id string) (node, error) {
	n, _, err := r.nomad.Nodes().Info(id, query(ctx))
	if err != nil {
		return node{}, fmt.Errorf("reading Nomad's node %s: %w", id, err)
	}
	return r.newNode(n), nil
}

// nodeByID prefers what is remembered, so that sandboxes stay reachable while Nomad is down.
func (r *Runner) nodeByID(ctx context.Context, id string) (node, error) {
	r.mu.Lock()
	n, ok := r.nodes[id]
	r.mu.Unlock()
	if ok {
		return n, nil
	}
	return r.fetchNode(ctx, id)
}
