package process

import (
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// unshareNetwork gives a process a network of its own, with nothing but a loopback
// that it may bring up. The user namespace makes that possible without privilege.
func unshareNetwork(attr *syscall.SysProcAttr) {
	attr.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	attr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
}

var canDenyNetwork = sync.OnceValue(func() bool {
	probe := shell(":")
	unshareNetwork(probe.SysProcAttr)
	return probe.Run() == nil
})
