package nomad

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// candidates returns the nodes on which a sandbox would fit if they were empty.
func (r *Runner) candidates(ctx context.Context, d demand) ([]node, error) {
	all, err := r.knownNodes(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := d.choose(all)
	if err != nil {
		return nil, cmp.Or(r.checkJoining(ctx, all, d.runtime), err)
	}
	return nodes, nil
}

// A downError says that the nodes which suit a sandbox are down. A start waits for them.
type downError string

func (e downError) Error() string { return string(e) }

// choose narrows the nodes step by step, so that it can say which step left none.
func (d demand) choose(all []node) ([]node, error) {
	if d.node != "" {
		if all = only(all, func(n node) bool { return n.name == d.node }); len(all) == 0 {
			return nil, sandbox.Fail(sandbox.NoNode, "No node is called %q. See `sandhub nodes`.", d.node)
		}
	}
	nodes := only(all, func(n node) bool { return slices.Contains(n.runtimes, d.runtime) })
	if len(nodes) == 0 {
		// While Docker is down, Nomad may not know a node's runtimes.
		if i := slices.IndexFunc(all, func(n node) bool { return n.fit && n.dockerDown }); i >= 0 {
			return nil, downError(fmt.Sprintf("node %s cannot reach Docker", all[i].name))
		}
		return nil, sandbox.Fail(sandbox.NoNode, "No node has the Docker runtime %q. Register it with Docker, or choose another runtime_class.", d.runtime)
	}
	none := func(format string, args ...any) error {
		return sandbox.Fail(sandbox.NoNode, "No node with the Docker runtime %q %s", d.runtime, fmt.Sprintf(format, args...))
	}
	if nodes = only(nodes, func(n node) bool { return n.fit }); len(nodes) == 0 {
		return nil, none("is fit for sandboxes. Run `sandhub node` on one.")
	}
	if nodes = only(nodes, func(n node) bool { return n.spot == d.spot }); len(nodes) == 0 {
		if d.spot {
			return nil, none("is marked as spot. Set spot = true in the node block of one, or take spot out of the profile.")
		}
		return nil, none("is anything but spot. Add one that is not, or set spot = true in the profile.")
	}
	if d.gpu != nil {
		models := gpuModels(nodes)
		if nodes = only(nodes, func(n node) bool { return n.capacity(d).gpus > 0 }); len(models) == 0 {
			return nil, none("has a GPU. Add one that runs Nomad's NVIDIA device plugin, or take gpu out of the profile.")
		} else if len(nodes) == 0 {
			return nil, none("has a GPU of the type %q: the models are %q. Change gpu_type, or add such a node.", d.gpuType, models)
		}
	}
	if nodes = only(nodes, func(n node) bool { return n.eligible }); len(nodes) == 0 {
		return nil, none("that suits the profile takes jobs. Make one eligible, in Nomad's default node pool.")
	}
	largest := slices.MaxFunc(nodes, func(a, b node) int { return cmp.Compare(a.memoryMB, b.memoryMB) })
	if nodes = only(nodes, func(n node) bool { return d.memoryMB <= n.memoryMB && d.mhz(n.mhzPerCore) <= n.mhz }); len(nodes) == 0 {
		return nil, sandbox.Fail(sandbox.TooBig, "The profile reserves %dm of CPU and %dMi of memory, with any VM's overhead, which no node has: the largest, %s, has %dm and %dMi. Make the profile smaller, or add a larger node.",
			d.milliCPU, d.memoryMB, largest.name, largest.mhz*1000/max(largest.mhzPerCore, 1), largest.memoryMB)
	}
	up := only(nodes, func(n node) bool { return n.up && !n.dockerDown })
	if len(up) == 0 {
		return nil, downError(fmt.Sprintf("node %s, or its Docker, is down, and no other can run this sandbox", nodes[0].name))
	}
	slices.SortFunc(up, func(a, b node) int { return cmp.Compare(a.id, b.id) })
	return up, nil
}

func only(nodes []node, keep func(node) bool) []node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n node) bool { return !keep(n) })
}

func gpuModels(nodes []node) (models []string) {
	for _, n := range nodes {
		models = append(models, n.gpus...)
	}
	slices.Sort(models)
	return slices.Compact(models)
}

// slowestCore is the rate at which a reserve becomes MHz, so that it fits each of the nodes.
func slowestCore(nodes []node) int64 {
	return slices.MinFunc(nodes, func(a, b node) int { return cmp.Compare(a.mhzPerCore, b.mhzPerCore) }).mhzPerCore
}

// checkJoining returns an error if a node is about to be fit. A client takes up
// to ten seconds to tell the servers, and a start in that time is not hopeless.
func (r *Runner) checkJoining(ctx context.Context, nodes []node, runtime string) error {
	ctx, cancel := context.WithTimeout(ctx, laggardTimeout)
	defer cancel()
	for _, n := range nodes {
		if n.fit || !n.up || !slices.Contains(n.runtimes, runtime) {
			continue
		}
		if own, err := r.nomad.Nodes().Meta().Read(n.id, query(ctx)); err == nil && own.Meta[nodeapi.MetaFit] == "true" {
			return fmt.Errorf("node %s has just become fit for sandboxes, and Nomad's scheduler does not know it yet", n.name)
		}
	}
	return nil
}
