package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/node/cgroups"
	"github.com/sandhub/sandhub/internal/node/containerspec"
	"github.com/sandhub/sandhub/internal/node/envstore"
	"github.com/sandhub/sandhub/internal/node/firewall"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// StateDir holds the files that the agent mounts into sandboxes under stock runtimes.
const StateDir = "/var/lib/sandhub-node"

// rootSlack is what a VM may write beside its image's files, where the quota counts those too.
const rootSlack = 64 << 20

// launch returns what is lacking, if the sandbox does not fit now.
func (l *launcher) launch(ctx context.Context, req nodeapi.Launch) (lacking string, err error) {
	if !strings.HasSuffix(req.Job, "-"+req.Spec.ID) || !sandbox.ValidID(req.Spec.ID) || req.Spec.Limits.MilliCPU <= 0 || req.Spec.Limits.MemoryBytes <= 0 {
		return "", sandbox.Fail(sandbox.StartFailed, "The sandbox %q lacks a valid id, or limits.", req.Job)
	} else if l.containers.wasRemoved(req.Job) {
		return "", sandbox.Fail(sandbox.StartFailed, "The sandbox %s has been stopped, and an id is never used twice.", req.Spec.ID)
	} else if l.ledger.find(req.Job) != nil {
		return "", nil
	}
	on, err := l.engineFor(ctx, req.Demand)
	if err == nil {
		err = cmp.Or(l.checkFit(), checkListening(ctx, l.docker))
	}
	if err != nil {
		return "", err
	}
	e, lacking := l.ledger.admit(req, on.total)
	if e == nil {
		return lacking, nil
	}
	go func() {
		defer close(e.launched)
		err := l.start(l.life, req, on, e.Claim)
		if err == nil || l.life.Err() != nil { // the next agent finds it in Docker, or the hub asks again
			return
		}
		failure, known := errors.AsType[*sandbox.Failure](err)
		if !known {
			failure = sandbox.Fail(sandbox.StartFailed, "The sandbox could not start: %v.", explainDocker(l.docker, err))
		}
		l.containers.discard(l.life, req.Job)
		_, _ = l.lookAtEngine(l.life) // which may have changed
		l.ledger.advance(e, sandbox.Ended, failure)
	}()
	return "", nil
}

func (l *launcher) start(ctx context.Context, req nodeapi.Launch, on *engine, claim containerspec.Claim) error {
	plan, err := l.plan(ctx, req, on, claim)
	if err != nil {
		return err
	}
	id, err := l.create(ctx, plan)
	if id == "" {
		return err
	}
	if err := firewall.Check(); err != nil { // again, since preparing an image can take minutes
		return err
	}
	_, err = l.docker.ContainerStart(ctx, id, client.ContainerStartOptions{})
	return err
}

func (l *launcher) plan(ctx context.Context, req nodeapi.Launch, on *engine, claim containerspec.Claim) (containerspec.Plan, error) {
	spec := req.Spec
	image, err := l.prepareImage(ctx, nodeapi.ImageFor(spec))
	p := containerspec.Plan{Job: req.Job, Spec: spec, Class: req.Demand.Class, Runtime: on.runtimes[req.Demand.Class], Image: image, Claim: claim}
	switch {
	case err != nil:
		return p, err
	case spec.Environment != nil && !envstore.NodeRoot.Use(spec.Environment.Digest):
		return p, errors.New("the node no longer has its environment")
	case containerspec.Wrapped(p.Runtime):
		return p, nil
	}
	if on.sizesDisks {
		p.RootQuota = image.SizeBytes + rootSlack
	}
	p.EtcDir, err = writeEtcFiles(image.Gateway)
	if err == nil && spec.Limits.DiskBandwidth > 0 {
		p.Disks, err = disksUnder(on.dataRoot)
	}
	if err == nil && spec.Limits.NetworkBandwidth > 0 {
		// It is set before a frame is let through, but by then the command has started.
		err = firewall.CheckShaping(spec.Limits.NetworkBandwidth)
	}
	return p, err
}

// create returns no id and no error if an earlier agent has started the container meanwhile.
func (l *launcher) create(ctx context.Context, p containerspec.Plan) (string, error) {
	created, err := l.docker.ContainerCreate(ctx, containerspec.Build(p))
	switch {
	case errdefs.IsConflict(err):
		return l.replaceUnstarted(ctx, p)
	case err != nil && p.RootQuota > 0 && p.Class == nodeapi.Kata && strings.Contains(err.Error(), "pquota"): // the doctor tells
		p.RootQuota = 0
		return l.create(ctx, p)
	case err != nil && strings.Contains(err.Error(), "bind source path does not exist"):
		return "", fmt.Errorf("Docker does not see the agent's files: mount %s and %s into the agent's container at those same paths", StateDir, envstore.NodeRoot)
	}
	return created.ID, err
}

func (l *launcher) replaceUnstarted(ctx context.Context, p containerspec.Plan) (string, error) {
	// Docker answers this only when a start that is under way has ended. A create that is leaves nothing to find.
	found, err := l.docker.ContainerInspect(ctx, p.Job, client.ContainerInspectOptions{})
	switch {
	case errdefs.IsNotFound(err):
		err = pause(ctx, time.Second)
	case err != nil || found.Container.State.Status != container.StateCreated:
		return "", err
	default:
		err = removeContainer(ctx, l.docker, found.Container.ID)
	}
	if err != nil {
		return "", err
	}
	return l.create(ctx, p)
}

// writeEtcFiles leaves alone a file that is right, since sandboxes have it mounted.
func writeEtcFiles(resolver netip.Addr) (dir string, err error) {
	dir = filepath.Join(StateDir, "etc-"+resolver.String())
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	for name, content := range containerspec.EtcFiles(resolver) {
		path := filepath.Join(dir, name)
		if found, _ := os.ReadFile(path); string(found) != content {
			err = errors.Join(err, writeInPlace(path, content))
		}
	}
	return dir, err
}

// writeInPlace never empties the file, so launches that race all find it whole.
func writeInPlace(path, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	err = file.Chmod(0o644) // whatever the umask
	_, errWrite := file.WriteString(content)
	return errors.Join(err, errWrite, file.Truncate(int64(len(content))), file.Close())
}

func disksUnder(dataRoot string) (disks []containerspec.Disk, err error) {
	numbers, err := cgroups.Disks(dataRoot)
	for _, number := range numbers {
		device, errLink := filepath.EvalSymlinks("/sys/dev/block/" + number)
		err = errors.Join(err, errLink)
		disks = append(disks, containerspec.Disk{Number: number, Path: "/dev/" + filepath.Base(device)})
	}
	if err != nil {
		return nil, fmt.Errorf("disk_bandwidth cannot be enforced: %w", err)
	}
	return disks, nil
}
