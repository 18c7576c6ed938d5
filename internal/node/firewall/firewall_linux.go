package firewall

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/google/nftables"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// socketBuffer holds the largest transaction, and the kernel's answers to it.
const socketBuffer = 64 << 20

// A Firewall keeps the rules of one node. Apply must not be called concurrently.
type Firewall struct {
	subnet  netip.Prefix
	conn    *nftables.Conn // kept, since closing one after a change waits on the kernel
	portID  atomic.Uint32  // of conn, as changes are signed
	damaged atomic.Bool    // the kernel may hold something else than applied
	applied State
	known   map[string]bool // the keys of links whose connections are their own
}

// Open closes the sandbox networks, unless rules are in force already: those
// stay until the first Apply, so that running sandboxes notice nothing.
func Open(subnet netip.Prefix) (*Firewall, error) {
	f := &Firewall{subnet: subnet, known: map[string]bool{}}
	f.damaged.Store(true)
	if err := f.connect(); err != nil {
		return nil, err
	}
	if Check() != nil {
		if err := f.Apply(State{}); err != nil {
			return nil, errors.Join(err, f.Close())
		}
		return f, nil
	}
	elements, err := f.conn.GetSetElements(&nftables.Set{Table: frames, Name: links})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("reading the firewall: %w", err), f.Close())
	}
	for _, element := range elements {
		f.known[string(element.Key)] = true
	}
	return f, nil
}

func (f *Firewall) connect() (err error) {
	f.conn, err = nftables.New(nftables.AsLasting(), nftables.WithSockOptions(func(conn *netlink.Conn) error {
		raw, err := conn.SyscallConn()
		if err != nil {
			return err
		}
		return errors.Join(conn.SetReadBuffer(socketBuffer), conn.SetWriteBuffer(socketBuffer), raw.Control(func(fd uintptr) {
			address, _ := unix.Getsockname(int(fd))
			if own, ok := address.(*unix.SockaddrNetlink); ok {
				f.portID.Store(own.Pid)
			}
		}))
	}))
	if err != nil {
		return fmt.Errorf("opening nftables: %w", err)
	}
	return nil
}

// Close leaves the rules in force.
func (f *Firewall) Close() error {
	if f.conn == nil {
		return nil
	}
	conn := f.conn
	f.conn = nil
	return conn.CloseLasting()
}

// Apply puts a state in force in one transaction, and keeps it.
func (f *Firewall) Apply(want State) error {
	if f.conn == nil {
		if err := f.connect(); err != nil {
			return err
		}
	}
	var fresh []Link
	known := make(map[string]bool, len(want.Bound))
	for link := range want.Bound {
		key := string(link.key())
		if known[key] = true; !f.known[key] {
			fresh = append(fresh, link)
		}
	}
	if err := forgetFormerOwners(fresh); err != nil {
		return err
	}
	if err := f.commit(want); err != nil {
		f.damaged.Store(true)
		// A new socket, since answers may be left unread in this one.
		return errors.Join(fmt.Errorf("loading the firewall, which needs root and a kernel with nftables for bridges: %w", err), f.Close())
	}
	f.applied, f.known = want, known
	for _, link := range fresh {
		greet(link)
	}
	return nil
}

func (f *Firewall) commit(want State) error {
	b, bound := batch{conn: f.conn, subnet: f.subnet}, f.applied.Bound
	if f.damaged.Swap(false) || !slices.Equal(want.Closed, f.applied.Closed) {
		b.replaceTables(want.Closed)
		bound = nil
	}
	for link := range bound {
		if _, stays := want.Bound[link]; !stays {
			b.unbind(link)
		}
	}
	for link, policy := range want.Bound {
		if _, there := bound[link]; !there {
			b.bind(link, policy)
		}
	}
	if b.err != nil {
		return b.err
	}
	return f.conn.Flush()
}
