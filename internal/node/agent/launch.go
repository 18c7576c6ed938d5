package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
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
	"github.com/sandhub/sandhub/internal/node/orders"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// rootSlack is what a VM may write beside its image's files, where the quota counts those too.
const rootSlack = 64 << 20

// dockerTimeout bounds a create and a start together, since a stop waits for them.
const dockerTimeout = 10 * time.Minute

var jobName = regexp.MustCompile(`^sandhub-[a-z0-9-]+-[a-z0-9]+$`)

// launch returns what is lacking, if the sandbox does not fit now. It takes nothing on trust
// that would give the hub more than a sandbox, and goes by the agent's own settings.
func (l *launcher) launch(ctx context.Context, req nodeapi.Launch) (lacking string, err error) {
	switch {
	case !jobName.MatchString(req.Job):
		return "", sandbox.Fail(sandbox.StartFailed, "%.80q is not the name of a sandbox's container.", req.Job)
	case l.containers.wasRemoved(req.Job):
		return "", sandbox.Fail(sandbox.StartFailed, "The sandbox %s has been stopped, and an id is never used twice.", req.Spec.ID)
	case l.ledger.find(req.Job) != nil:
		return "", nil
	case req.Spec.Environment != nil && !envstore.NodeRoot.Use(req.Spec.Environment.Digest):
		return "", sandbox.Fail(sandbox.StartFailed, "The node no longer has the sandbox's environment. Start it again.")
	}
	demand, err := nodeapi.DemandOf(req.Spec, &l.cfg.Runtimes)
	if err != nil {
		return "", sandbox.Fail(sandbox.StartFailed, "%v The node agent says so: restart it if its config file has changed.", err)
	}
	on, err := l.engineFor(ctx, demand)
	if err == nil {
		err = cmp.Or(l.checkFit(), checkListening(ctx, l.docker))
	}
	if err != nil {
		return "", err
	}
	e, lacking := l.ledger.admit(req, demand, on.total)
	if e != nil {
		go l.carryOut(req, on, e)
	}
	return lacking, nil
}

func (l *launcher) carryOut(req nodeapi.Launch, on *engine, e *entry) {
	defer close(e.launched)
	preparing, cancel := context.WithCancel(l.life)
	defer cancel()
	defer context.AfterFunc(e.wanted, cancel)()
	plan, err := l.plan(preparing, req, on, e.Record)
	if err == nil && preparing.Err() == nil {
		err = l.start(plan)
	}
	if err == nil || preparing.Err() != nil { // it is being removed, or the next agent takes over
		return
	}
	failure, known := errors.AsType[*sandbox.Failure](err)
	if !known {
		failure = sandbox.Fail(sandbox.StartFailed, "The sandbox could not start: %v.", explainDocker(l.docker, err))
	}
	_, _ = l.lookAtEngine(l.life) // which may have changed
	l.ledger.advance(e, sandbox.Ended, failure)
}

// start leaves no container behind if it fails.
func (l *launcher) start(plan containerspec.Plan) error {
	ctx, cancel := context.WithTimeout(l.life, dockerTimeout)
	defer cancel()
	created, err := l.create(ctx, plan)
	if created.ID == "" {
		return err
	}
	// The firewall again, since preparing an image can take minutes.
	if err = cmp.Or(droppedLimit(created.Warnings), firewall.Check()); err == nil {
		_, err = l.docker.ContainerStart(ctx, created.ID, client.ContainerStartOptions{})
	}
	if err != nil {
		l.containers.discard(l.life, created.ID)
	}
	return err
}

// droppedLimit finds the warning that is all that Docker gives when the kernel cannot enforce something.
func droppedLimit(warnings []string) error {
	for _, warning := range warnings {
		if strings.Contains(strings.ToLower(warning), "discarded") {
			return fmt.Errorf("Docker would drop one of its limits, so turn on that cgroup controller: %s", strings.TrimSuffix(warning, "."))
		}
	}
	return nil
}

func (l *launcher) plan(ctx context.Context, req nodeapi.Launch, on *engine, record containerspec.Record) (containerspec.Plan, error) {
	spec := req.Spec
	image, err := l.prepareImage(ctx, nodeapi.ImageFor(spec))
	p := containerspec.Plan{Job: req.Job, Spec: spec, Class: record.Class, Runtime: on.runtimes[record.Class], Image: image, Claim: record.Claim, BesideGPUs: len(on.total.gpus) > 0}
	if err != nil || containerspec.Wrapped(p.Runtime) {
		return p, err
	}
	if on.sizesDisks {
		p.RootQuota = image.SizeBytes + rootSlack
	}
	_, err = os.Stat(orders.InnerSource)
	p.HasInner = err == nil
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
func (l *launcher) create(ctx context.Context, p containerspec.Plan) (created client.ContainerCreateResult, err error) {
	for range 30 {
		created, err = l.docker.ContainerCreate(ctx, containerspec.Build(p))
		switch {
		case errdefs.IsConflict(err):
			if started, err := l.freeName(ctx, p.Job); started || err != nil {
				return created, err
			}
		case err != nil && p.RootQuota > 0 && p.Class == nodeapi.Kata && strings.Contains(err.Error(), "pquota"): // the doctor tells
			p.RootQuota = 0
		case err != nil && strings.Contains(err.Error(), "bind source path does not exist"):
			return created, fmt.Errorf("Docker does not see the agent's files: mount %s and %s into the agent's container at those same paths", orders.StateDir, envstore.NodeRoot)
		default:
			return created, err
		}
	}
	return created, err
}

// freeName removes what an earlier agent had created for a job, unless that has started.
func (l *launcher) freeName(ctx context.Context, job string) (started bool, err error) {
	// Docker answers this only when a start that is under way has ended. A create that is leaves nothing to find.
	found, err := l.docker.ContainerInspect(ctx, job, client.ContainerInspectOptions{})
	switch c := found.Container; {
	case errdefs.IsNotFound(err):
		return false, pause(ctx, time.Second)
	case err != nil:
		return false, err
	case c.Config.Labels[nodeapi.SandboxLabel] != job:
		return false, fmt.Errorf("a container that is no sandbox has the name %s", job)
	case c.State.Status != container.StateCreated:
		return true, nil
	default:
		return false, removeContainer(ctx, l.docker, c.ID)
	}
}

// writeEtcFiles leaves alone a file that is right, since sandboxes have it mounted.
func writeEtcFiles(resolver netip.Addr) (dir string, err error) {
	dir = filepath.Join(orders.StateDir, "etc-"+resolver.String())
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
		return nil, cgroups.Unenforceable(err)
	}
	return disks, nil
}
