//go:build !linux

package firewall

import (
	"context"
	"errors"
	"net/netip"
)

var errLinuxOnly = errors.New("the node agent and the runtime wrapper run on Linux only")

// A Firewall cannot be had without nftables.
type Firewall struct{}

func Open(netip.Prefix) (*Firewall, error)            { return nil, errLinuxOnly }
func Check() error                                    { return errLinuxOnly }
func (*Firewall) Apply(State) error                   { return errLinuxOnly }
func (*Firewall) Watch(context.Context, func()) error { return errLinuxOnly }
func (*Firewall) Close() error                        { return nil }
func Remove() error                                   { return errLinuxOnly }
func Shape(int, int64) error                          { return errLinuxOnly }
func CheckShaping(int64) error                        { return errLinuxOnly }
func TidyDetours(context.Context) error               { return errLinuxOnly }
