//go:build !linux

package firewall

import "errors"

var errLinuxOnly = errors.New("the node agent and the runtime wrapper run on Linux only")

// Load fails, for want of nftables.
func Load() error { return errLinuxOnly }

// Check fails, for want of nftables.
func Check() error { return errLinuxOnly }
