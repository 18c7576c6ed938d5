package nomad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/nomad/internal/agent"
)

// place finds the nodes that can run spec, and has its image made ready on them.
func (r *Runner) place(ctx context.Context, spec sandbox.Spec, pulling func()) (placement, error) {
	class := cmp.Or(spec.RuntimeClass, r.cfg.RuntimeClass)
	if err := r.cfg.CheckRuntimeClass(class); err != nil {
		return placement{}, fail(sandbox.StartFailed, "The profile's %v.", err)
	}
	if spec.Limits.MilliCPU <= 0 || spec.Limits.MemoryBytes <= 0 {
		return placement{}, fail(sandbox.StartFailed, "A sandbox on Nomad needs limits. Set cpu and memory in the profile.")
	}
	all, err := r.knownNodes(ctx)
	if err != nil {
		return placement{}, err
	}
	runtime := "sandhub-" + class
	nodes, err := candidates(all, runtime, spec.Limits)
	if err != nil {
		return placement{}, cmp.Or(r.checkJoining(ctx, all, runtime), err)
	}

	req := agent.ImageRequest{Name: spec.Image, WorkDir: spec.WorkDir, Writable: spec.Limits.DiskBytes > 0}
	p, err := prepareImage(ctx, nodes, req)
	if failure, ok := errors.AsType[*sandbox.Failure](err); ok && failure.Cause == sandbox.NoImage {
		pulling()
		req.Pull = true
		p, err = prepareImage(ctx, nodes, req)
	}
	if err == nil && spec.Port != 0 && len(spec.Command) == 0 && len(p.image.Command) == 0 {
		err = fail(sandbox.StartFailed, "The image %q has no command. Give the profile's app one.", spec.Image)
	}
	p.runtime = runtime
	return p, err
}

// candidates returns the nodes on which a sandbox would fit if they were empty.
func candidates(all []node, runtime string, limits sandbox.Limits) ([]node, error) {
	nodes := only(all, func(n node) bool { return slices.Contains(n.runtimes, runtime) })
	if len(nodes) == 0 {
		// While Docker is down, Nomad may not know a node's runtimes.
		if i := slices.IndexFunc(all, func(n node) bool { return n.fit && n.dockerDown }); i >= 0 {
			return nil, fmt.Errorf("node %s cannot reach Docker", all[i].name)
		}
		return nil, fail(sandbox.NoNode, "No node has the Docker runtime %q. Register it with Docker, or choose another runtime_class.", runtime)
	}
	if nodes = only(nodes, func(n node) bool { return n.fit }); len(nodes) == 0 {
		return nil, fail(sandbox.NoNode, "No node with the Docker runtime %q is fit for sandboxes. Run `sandhub node` on one.", runtime)
	}
	if nodes = only(nodes, func(n node) bool { return n.eligible }); len(nodes) == 0 {
		return nil, fail(sandbox.NoNode, "No node with the Docker runtime %q takes jobs. Make one eligible, in Nomad's default node pool.", runtime)
	}
	largest := slices.MaxFunc(nodes, func(a, b node) int { return cmp.Compare(a.memoryMB, b.memoryMB) })
	if nodes = only(nodes, func(n node) bool { return n.holds(limits) }); len(nodes) == 0 {
		return nil, fail(sandbox.TooBig, "The profile reserves %dm of CPU and %dMi of memory, which no node has: the largest, %s, has %dm and %dMi. Make the profile smaller, or add a larger node.",
			reservedMilliCPU(limits), reservedMB(limits), largest.name, largest.mhz*1000/max(largest.mhzPerCore, 1), largest.memoryMB)
	}
	up := only(nodes, func(n node) bool { return n.up && !n.dockerDown })
	if len(up) == 0 {
		return nil, fmt.Errorf("node %s, or its Docker, is down, and no other can run this sandbox", nodes[0].name)
	}
	slices.SortFunc(up, func(a, b node) int { return cmp.Compare(a.id, b.id) })
	return up, nil
}

func only(nodes []node, keep func(node) bool) []node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n node) bool { return !keep(n) })
}

// checkJoining returns an error if a node is about to be fit. A client takes up
// to ten seconds to tell the servers, and a start in that time is not hopeless.
func (r *Runner) checkJoining(ctx context.Context, nodes []node, runtime string) error {
	for _, n := range nodes {
		if n.fit || !n.up || !slices.Contains(n.runtimes, runtime) {
			continue
		}
		if own, err := r.nomad.Nodes().Meta().Read(n.id, query(ctx)); err == nil && own.Meta[agent.MetaFit] == "true" {
			return fmt.Errorf("node %s has just become fit for sandboxes, and Nomad's scheduler does not know it yet", n.name)
		}
	}
	return nil
}

// prepareImage asks every node, and settles on those that agree with the first to succeed.
func prepareImage(ctx context.Context, nodes []node, req agent.ImageRequest) (placement, error) {
	images, errs := make([]agent.Image, len(nodes)), make([]error, len(nodes))
	var asking sync.WaitGroup
	for i, n := range nodes {
		asking.Go(func() { images[i], errs[i] = n.agent.PrepareImage(ctx, req) })
	}
	asking.Wait()

	first := slices.Index(errs, nil)
	if first < 0 {
		for _, err := range errs {
			if failure, ok := errors.AsType[*sandbox.Failure](err); ok {
				return placement{}, failure
			}
		}
		return placement{}, fmt.Errorf("preparing the image on node %s: %w", nodes[0].name, errs[0])
	}
	p := placement{image: images[first], mhzPerCore: nodes[first].mhzPerCore}
	for i, n := range nodes {
		if errs[i] == nil && images[i].Ref == p.image.Ref {
			p.nodeIDs = append(p.nodeIDs, n.id)
			p.mhzPerCore = min(p.mhzPerCore, n.mhzPerCore) // so that it fits each of them
		}
	}
	return p, nil
}
