//go:build !linux

package agent

import (
	"errors"
	"net"
	"net/netip"
	"syscall"
)

var errLinuxOnly = errors.New("the node agent runs on Linux only")

func portOf(string, net.HardwareAddr) (int, error)     { return 0, errLinuxOnly }
func checkCapabilities() error                         { return errLinuxOnly }
func isOwnAddress(netip.Addr) bool                     { return true }
func bindFreely(string, string, syscall.RawConn) error { return errLinuxOnly }
func listenOutside() (net.Listener, error)             { return nil, errLinuxOnly }
