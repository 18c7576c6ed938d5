package firewall

import (
	"errors"
	"fmt"
	"net"
	"runtime"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Shape caps a port's bandwidth each way, and can be repeated. It returns ErrPortGone if the sandbox has ended.
// Only what leaves an interface can be queued, so what the sandbox sends takes a detour through one of its own.
func Shape(port int, bytesPerSecond int64) error {
	err := shape(port, uint64(bytesPerSecond))
	if err == nil {
		return nil
	} else if isGone(port) {
		return errors.Join(ErrPortGone, removeDetour(port))
	}
	return fmt.Errorf("network_bandwidth cannot be enforced (the node's kernel needs sch_tbf, sch_ingress, cls_u32, act_mirred and ifb): %w", err)
}

func shape(port int, rate uint64) error {
	detour, err := ensureDetour(port)
	if err != nil {
		return fmt.Errorf("making the interface %s: %w", detourName(port), err)
	}
	for _, index := range []int{port, detour} {
		if err := netlink.QdiscReplace(bucket(index, rate)); err != nil {
			return fmt.Errorf("adding a queue: %w", err)
		}
	}
	ingress := netlink.QdiscAttrs{LinkIndex: port, Parent: netlink.HANDLE_INGRESS, Handle: netlink.MakeHandle(0xffff, 0)}
	if err := netlink.QdiscAdd(&netlink.Ingress{QdiscAttrs: ingress}); err != nil && !errors.Is(err, unix.EEXIST) {
		return fmt.Errorf("adding the ingress hook: %w", err)
	}
	const firstRule = 0x800<<20 | 0x800 // u32's own choice, which is named so that no second is added
	err = netlink.FilterReplace(&netlink.U32{
		FilterAttrs: netlink.FilterAttrs{LinkIndex: port, Parent: ingress.Handle, Handle: firstRule, Priority: 1, Protocol: unix.ETH_P_ALL},
		Actions:     []netlink.Action{netlink.NewMirredAction(detour)},
	})
	if err != nil {
		return fmt.Errorf("redirecting what the sandbox sends: %w", err)
	}
	return nil
}

func ensureDetour(port int) (index int, err error) {
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.Flags = detourName(port), net.FlagUp
	if err := netlink.LinkAdd(&netlink.Ifb{LinkAttrs: attrs}); err != nil && !errors.Is(err, unix.EEXIST) {
		return 0, err
	}
	link, err := netlink.LinkByName(attrs.Name)
	if err != nil {
		return 0, err
	} else if link.Type() != "ifb" {
		return 0, fmt.Errorf("a %s has that name", link.Type())
	}
	return link.Attrs().Index, nil
}

// bucket lets a twentieth of a second through at once, and queues a tenth. The floors
// leave room for TCP's largest bundle of packets, and the ceilings bound the node's memory.
func bucket(index int, rate uint64) *netlink.Tbf {
	burst, queue := min(max(rate/20, 72<<10), 4<<20), min(max(rate/10, 144<<10), 8<<20)
	return &netlink.Tbf{
		QdiscAttrs: netlink.QdiscAttrs{LinkIndex: index, Parent: netlink.HANDLE_ROOT, Handle: netlink.MakeHandle(1, 0)},
		Rate:       rate, Buffer: netlink.Xmittime(rate, uint32(burst)), Limit: uint32(queue),
	}
}

// CheckShaping tries Shape in a network namespace that is then thrown away.
func CheckShaping(bytesPerSecond int64) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that nothing else runs in that namespace
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			done <- fmt.Errorf("making a network namespace to try network_bandwidth in: %w", err)
			return
		}
		const loopback = 1
		done <- Shape(loopback, bytesPerSecond)
	}()
	return <-done
}
