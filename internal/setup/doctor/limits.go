package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/node/probe"
)

const (
	cullTime   = 20 * time.Second
	fixWrapper = "Register the runtime with Docker through `sandhub-node wrapper`, as the manual's page on nodes shows, and check the node's cgroups."
)

func (v *visit) checkIdle(ctx context.Context) (_ string, err error) {
	if err := v.endSandbox(ctx, neighbour); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, v.endSandbox(ctx, sleeper)) }()
	g, err := v.get(ctx, sleeper)
	if err != nil {
		return "", err
	}
	v.setActivity("waiting for the idle sandbox to be stopped")
	limit := v.scaleTimeout(cullTime)
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	s, err := g.awaitEnd(limited)
	if errors.Is(err, context.DeadlineExceeded) {
		return "", failure("See the hub's log, and under Nomad check that its token may stop jobs.",
			"A sandbox with an idle_timeout of %d s was not gone after %v.", idleSeconds, limit)
	}
	if err != nil {
		return "", err
	}
	if s.Reason.Cause != "idle" {
		return "", failure(s.Reason.Detail, "The sandbox ended (%s) before it could be culled.", s.Reason.Cause)
	}
	return "An idle sandbox was culled, and its job is gone.", nil
}

func (v *visit) checkLimits(ctx context.Context) (string, error) {
	g, err := v.get(ctx, subject)
	if err != nil {
		return "", err
	}
	cores, err := v.checkCPU(ctx)
	if err == nil {
		v.setActivity("filling memory")
		err = v.checkMemory(ctx, g)
	}
	if err == nil {
		err = v.endSandbox(ctx, subject)
	}
	if err == nil {
		err = v.checkDisk(ctx)
	}
	return fmt.Sprintf("A burner got %.2f of its %v cores, a memory hog was killed, and a disk filler was stopped.", cores, cpuLimit), err
}

// checkCPU takes the node's measure, since a guest's own clock may be fooled by throttling.
func (v *visit) checkCPU(ctx context.Context) (cores float64, err error) {
	defer func() { err = errors.Join(err, v.endSandbox(ctx, burner)) }()
	g, err := v.get(ctx, burner)
	if err != nil {
		return 0, err
	}
	v.setActivity("burning CPU")
	began := time.Now()
	before, err := v.hub.SandboxStats(ctx, g.sandbox.ID)
	if err != nil {
		return 0, err
	}
	if _, err := g.try(ctx, probe.Burn, probe.Request{}); err != nil {
		return 0, err
	}
	after, err := v.hub.SandboxStats(ctx, g.sandbox.ID)
	if err != nil {
		return 0, err
	}
	cores = (after.CPUSeconds - before.CPUSeconds) / time.Since(began).Seconds()
	return cores, judgeCPUUse(cores)
}

func judgeCPUUse(cores float64) error {
	const slack = 1.3
	switch {
	case cores <= 0:
		return failure("Check that `docker stats` shows a sandbox's CPU use on that node.",
			"The node measured no CPU time for a burner, so its cap cannot be confirmed.")
	case cores > cpuLimit*slack:
		return failure(fixWrapper, "A sandbox with a CPU cap of %v cores used %.2f.", cpuLimit, cores)
	}
	return nil
}

func (v *visit) checkMemory(ctx context.Context, g *guest) error {
	const greed = 2 * memoryLimit
	if answer, err := g.try(ctx, probe.Hog, probe.Request{Bytes: greed}); answer.Error != "" {
		return fmt.Errorf("the memory hog was refused before it reached its limit: %s", answer.Error)
	} else if err == nil {
		return failure(fixWrapper, "A sandbox with %d MiB of memory took %d MiB.", memoryLimit>>20, greed>>20)
	}
	s, err := g.awaitEnd(ctx)
	if err == nil && s.Reason.Cause != "out-of-memory" && !wasKilled(s.Reason, v.inVM) {
		err = failure(s.Reason.Detail, "The memory hog ended, but not for want of memory (%s).", s.Reason.Cause)
	}
	return err
}

// wasKilled allows for a runtime that does not tell Docker why it killed, and for gVisor,
// which sometimes ends with 2 when the node has killed one of its processes.
func wasKilled(reason *api.Reason, inVM bool) bool {
	return reason.ExitCode != nil && (*reason.ExitCode == 128+9 || (*reason.ExitCode == 2 && !inVM))
}

func (v *visit) checkDisk(ctx context.Context) error {
	const fixStorage = "Put Docker's data on btrfs, or on XFS mounted with pquota."
	g, err := v.get(ctx, writer)
	if found, ok := errors.AsType[*finding](err); ok && found.status == Failed {
		return failure(fixStorage, "A sandbox with a disk limit could not start. %s", found.fix)
	} else if err != nil {
		return err
	}
	v.setActivity("filling the disk")
	const greed = 2 * diskLimit
	answer, err := g.try(ctx, probe.Fill, probe.Request{Bytes: greed})
	switch {
	case err != nil:
		return err
	case answer.Error == "":
		return failure(fixStorage, "A sandbox with %d MiB of disk wrote %d MiB.", diskLimit>>20, greed>>20)
	case answer.Text == "":
		return failure(fixStorage, "A sandbox with a disk could write nothing: %s.", answer.Error)
	}
	// Only its survival counts: a full btrfs may refuse the deletion, and a node that is yet to be upgraded cannot be asked.
	_, _ = g.try(ctx, probe.Free, probe.Request{})
	if _, err := g.try(ctx, probe.Kernel, probe.Request{}); err != nil {
		return failure("Under gVisor, give a stock runtime --overlay2=none and the wrapper no --overlay2, and run the same release of sandhub on the node.",
			"A sandbox did not survive filling its disk and deleting the file: %v.", err)
	}
	return nil
}

func checkCapacity(ctx context.Context, hub *api.Client) (string, error) {
	all, err := capacityOf(ctx, hub)
	if err != nil {
		return "", err
	}
	var counts, fixes []string
	for _, c := range all {
		switch {
		case isOwn(c.Profile):
		case c.Problem != "":
			counts, fixes = append(counts, c.Profile+": none fits"), append(fixes, c.Problem)
		case c.Total == 0:
			counts = append(counts, c.Profile+": none fits")
			fixes = append(fixes, fmt.Sprintf("Other jobs leave too little %s for %q. Stop some, or add a node.", c.LimitBy, c.Profile))
		default:
			counts = append(counts, fmt.Sprintf("%s: %d seats fit, %d more now, limited by %s", c.Profile, c.Total, c.Free, c.LimitBy))
		}
	}
	if len(counts) == 0 {
		return "No profile is defined yet.", nil
	}
	if len(fixes) > 0 {
		return "", failure(strings.Join(fixes, " "), "%s.", strings.Join(counts, "; "))
	}
	return strings.Join(counts, "; ") + ".", nil
}
