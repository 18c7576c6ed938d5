package agent

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// portOf returns the index of the node's end of the veth that has mac in a network namespace.
func portOf(namespace string, mac net.HardwareAddr) (int, error) {
	ns, err := netns.GetFromPath(namespace)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", namespace, err)
	}
	defer ns.Close()
	inside, err := netlink.NewHandleAt(ns, unix.NETLINK_ROUTE)
	if err != nil {
		return 0, err
	}
	defer inside.Close()
	links, err := inside.LinkList()
	if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) { // as when Kata adds its tap
		return 0, err
	}
	for _, link := range links {
		if link.Type() == "veth" && bytes.Equal(link.Attrs().HardwareAddr, mac) {
			return link.Attrs().ParentIndex, nil
		}
	}
	return 0, fmt.Errorf("%s has no veth with the address %s", namespace, mac)
}

// checkCapabilities comes first, since without SYS_ADMIN all would start, and each sandbox be cut off.
func checkCapabilities() error {
	var held [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &held[0]); err != nil {
		return err
	}
	const needed = 1<<unix.CAP_NET_ADMIN | 1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_SYS_ADMIN
	if held[0].Effective&needed != needed {
		return unix.EPERM
	}
	return nil
}

// isOwnAddress says yes if it cannot tell.
func isOwnAddress(address netip.Addr) bool {
	routes, err := netlink.RouteGet(address.AsSlice())
	if errors.Is(err, unix.ENETUNREACH) {
		return false
	}
	return err != nil || len(routes) == 0 || routes[0].Type != unix.RTN_UNICAST
}

// bindFreely lets a socket have an address whose bridge Docker is yet to make.
func bindFreely(_, _ string, conn syscall.RawConn) (err error) {
	failed := conn.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_IP, unix.IP_FREEBIND, 1) })
	return errors.Join(failed, err)
}
