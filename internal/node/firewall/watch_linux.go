package firewall

import (
	"context"
	"errors"
	"fmt"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// Watch calls damaged whenever someone else deletes a part of the rules, which
// the next Apply then loads afresh. It returns when ctx ends, or with an error.
func (f *Firewall) Watch(ctx context.Context, damaged func()) error {
	conn, err := netlink.Dial(unix.NETLINK_NETFILTER, &netlink.Config{Groups: 1 << (unix.NFNLGRP_NFTABLES - 1)})
	if err != nil {
		return fmt.Errorf("watching nftables: %w", err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	report := func() {
		f.damaged.Store(true)
		damaged()
	}
	for missed, deleted := true, false; ; {
		if missed && (deleted || Check() != nil) {
			deleted = false
			report()
		}
		changes, err := conn.Receive()
		if missed = errors.Is(err, unix.ENOBUFS); err != nil && !missed {
			return fmt.Errorf("watching nftables: %w", err)
		}
		for _, change := range changes {
			deleted = deleted || change.Header.PID != f.portID.Load() && deletesOurs(change)
			if deleted && kindOf(change) == unix.NFT_MSG_NEWGEN { // the end of a transaction
				deleted = false
				report()
			}
		}
	}
}

func kindOf(change netlink.Message) netlink.HeaderType {
	return change.Header.Type ^ unix.NFNL_SUBSYS_NFTABLES<<8
}

func deletesOurs(change netlink.Message) bool {
	const headerSize, tableAttribute = 4, 1 // in each of these messages
	switch kindOf(change) {
	case unix.NFT_MSG_DELTABLE, unix.NFT_MSG_DELCHAIN, unix.NFT_MSG_DELRULE, unix.NFT_MSG_DELSET, unix.NFT_MSG_DELSETELEM:
	default:
		return false
	}
	attributes, err := netlink.NewAttributeDecoder(change.Data[headerSize:])
	for err == nil && attributes.Next() {
		if attributes.Type() == tableAttribute {
			return attributes.String() == tableName
		}
	}
	return false
}
