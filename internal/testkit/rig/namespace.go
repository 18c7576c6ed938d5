//go:build e2e

package rig

import (
	"errors"
	"net"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/vishvananda/netns"
)

// InNamespace runs do, whose sockets stay in the network namespace at path.
func InNamespace(t testing.TB, path string, do func()) {
	t.Helper()
	runtime.LockOSThread()
	home, errHome := netns.Get()
	there, errThere := netns.GetFromPath(path)
	if err := errors.Join(errHome, errThere, netns.Set(there)); err != nil {
		t.Fatal(err)
	}
	do()
	if err := errors.Join(netns.Set(home), home.Close(), there.Close()); err != nil {
		t.Fatal(err)
	}
	runtime.UnlockOSThread()
}

// ListenIn listens in a named network namespace until the test ends.
func ListenIn(t testing.TB, name, address string) (listener net.Listener) {
	t.Helper()
	var err error
	InNamespace(t, "/run/netns/"+name, func() { listener, err = net.Listen("tcp", address) })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// Outside makes a network namespace beyond the node, with the addresses 10.81.0.2 and .3, and returns its name.
func Outside(t testing.TB) string {
	t.Helper()
	name := filepath.Base(Testbed(t)) + "-outside"
	Run(t, "sh", "-ec", `ip netns add "$0"; ip link add outside0 type veth peer name eth0 netns "$0"
		ip address add 10.81.0.1/24 dev outside0; ip link set outside0 up
		ip -n "$0" address add 10.81.0.2/24 dev eth0; ip -n "$0" address add 10.81.0.3/24 dev eth0; ip -n "$0" link set eth0 up; ip -n "$0" link set lo up`, name)
	t.Cleanup(func() { Run(t, "sh", "-c", `ip link delete outside0; ip netns delete "$0"`, name) })
	return name
}
