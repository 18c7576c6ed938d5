package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/sandhub/sandhub/internal/node/kata"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// securingTime is how long each part of securing a VM may fail. It also outlasts the
// time that Docker takes to tell of one that fails only because its command has ended.
const securingTime = time.Minute

// secureVM does what Kata leaves undone, and ends a VM that is not sound.
func (c *containers) secureVM(alloc string, d details) error {
	err := retry(d.life, func(context.Context) error { return cmp.Or(d.cutOff, capVM(d)) })
	if err == nil {
		err = awaitInterface(d.life, d.tenant, new(net.Dialer).DialContext, func() float64 { return resetsByTheNode(d.pid) })
	}
	if err == nil {
		return nil
	}
	if d.life.Err() == nil {
		c.abort(alloc, d, &sandbox.Failure{Cause: sandbox.StartFailed, Detail: fmt.Sprintf("The sandbox's VM was ended: %v.", err)})
	}
	return sandbox.ErrNotRunning
}

// retry returns the last error if try has not succeeded within securingTime.
func retry(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, securingTime)
	defer cancel()
	for {
		if err := try(ctx); err == nil || pause(ctx, 250*time.Millisecond) != nil {
			return err
		}
	}
}

// adoptVM caps a VM that started while the agent was away. It ends none, since somebody may be at work there.
func (c *containers) adoptVM(_ string, d details) error {
	if err := capVM(d); err != nil && d.life.Err() == nil {
		c.log.Warn("adopting a VM", "container", d.id, "error", err)
	}
	return nil
}

// capVM bounds QEMU and virtiofsd too. Kata applies the limit only inside the guest.
func capVM(d details) error {
	group, milliCPU, err := vmCgroup(d)
	if err == nil {
		err = group.capCPU(d.life, milliCPU)
	}
	if err != nil {
		return fmt.Errorf("its CPU could not be capped on the node: %w", err)
	}
	return nil
}

// vmCgroup returns a VM's cgroup on the node, and the cap that it is to have.
func vmCgroup(d details) (group cgroup, milliCPU int64, err error) {
	if d.orders.MilliCPU == 0 {
		return group, 0, d.cutOff
	}
	group, err = cpuCgroup("/", d.pid, d.id)
	return group, d.orders.MilliCPU + kata.MilliCPUOverhead, err
}

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// awaitInterface waits for a guest's kernel to answer, if only with a refusal. When
// the interface fails to attach, Kata logs that and starts the command without one.
func awaitInterface(ctx context.Context, t *tenant, dial dialFunc, resetsByTheNode func() float64) error {
	select {
	case <-t.bound:
	case <-ctx.Done():
		return ctx.Err()
	}
	return retry(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		const unusedPort = 1
		before := resetsByTheNode()
		conn, err := dial(ctx, "tcp", netip.AddrPortFrom(t.link.Address, unusedPort).String())
		if err == nil {
			return conn.Close()
		} else if !errors.Is(err, syscall.ECONNREFUSED) || resetsByTheNode() > before {
			return errors.New("its network interface did not attach. See `journalctl -t kata` on the node")
		}
		return nil
	})
}

// resetsByTheNode counts the refusals that the node's kernel has sent from a VM's network
// namespace. It has the VM's address too, and answers for as long as Kata does not divert the packets.
func resetsByTheNode(pid int) float64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	counters, err := process.Snmp()
	if err != nil || counters.OutRsts == nil {
		return 0
	}
	return *counters.OutRsts
}

// kataConfig returns the file that Docker names to Kata, which its API does not tell.
func kataConfig(daemonFile, runtime string) string {
	var daemon struct {
		Runtimes map[string]struct{ Options struct{ ConfigPath string } }
	}
	content, _ := os.ReadFile(daemonFile)
	_ = json.Unmarshal(content, &daemon)
	return cmp.Or(daemon.Runtimes[runtime].Options.ConfigPath, kata.Config)
}

// surveyVM goes by the files that Kata would read now, and by the VM's own cgroup.
func surveyVM(d details, kataConfig string) (*sandbox.VMSurvey, error) {
	found, err := kata.Shortcomings(kataConfig)
	if err != nil {
		return nil, err
	}
	if group, most, err := vmCgroup(d); err != nil || !group.cappedAt(most) {
		found = append(found, "the node does not cap the VM's CPU")
	}
	if d.rootIsUnbounded {
		found = append(found, "no quota bounds what a broken guest kernel could write to the read-only root, which takes the wrapper or storage with quotas")
	}
	return &sandbox.VMSurvey{Shortcomings: found}, nil
}
