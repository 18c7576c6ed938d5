//go:build e2e

package rig

import (
	"errors"
	"net"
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
