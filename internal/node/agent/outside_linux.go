package agent

import (
	"errors"
	"net"
	"runtime"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

const outsideLink = "sandhub-survey"

// From a range for documentation, which counts as public and which nobody uses.
var nearEnd, farEnd = net.IPv4(203, 0, 113, 253), net.IPv4(203, 0, 113, 254)

// An outside is a listener in a network namespace of its own, behind a veth.
// Only the listener holds the namespace, so a killed agent leaves neither behind.
type outside struct {
	net.Listener
	veth netlink.Link
}

func (o outside) Close() error { return errors.Join(netlink.LinkDel(o.veth), o.Listener.Close()) }

func listenOutside() (net.Listener, error) {
	ns, listener, err := listenInNewNamespace()
	if err != nil {
		return nil, err
	}
	defer ns.Close()
	veth := &netlink.Veth{LinkAttrs: netlink.NewLinkAttrs(), PeerName: "node", PeerNamespace: netlink.NsFd(ns)}
	veth.Name = outsideLink
	if err := netlink.LinkAdd(veth); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	o := outside{listener, veth}
	far, err := netlink.NewHandleAt(ns, unix.NETLINK_ROUTE)
	if err == nil {
		defer far.Close()
		err = errors.Join(raise(far, veth.PeerName, farEnd), raise(&netlink.Handle{}, veth.Name, nearEnd))
	}
	if err != nil {
		return nil, errors.Join(err, o.Close())
	}
	return o, nil
}

func (o outside) Addr() net.Addr {
	return &net.TCPAddr{IP: farEnd, Port: o.Listener.Addr().(*net.TCPAddr).Port}
}

func raise(handle *netlink.Handle, name string, address net.IP) error {
	link, err := handle.LinkByName(name)
	if err != nil {
		return err
	}
	return errors.Join(handle.AddrAdd(link, &netlink.Addr{IPNet: &net.IPNet{IP: address, Mask: net.CIDRMask(30, 32)}}), handle.LinkSetUp(link))
}

func listenInNewNamespace() (ns netns.NsHandle, listener net.Listener, err error) {
	done := make(chan struct{})
	go func() { // whose thread ends with it, if it cannot come back
		defer close(done)
		runtime.LockOSThread()
		var home netns.NsHandle
		if home, err = netns.Get(); err != nil {
			return
		}
		defer home.Close()
		if ns, err = netns.New(); err == nil {
			if listener, err = net.ListenTCP("tcp4", nil); err != nil {
				_ = ns.Close()
			}
		}
		if netns.Set(home) == nil {
			runtime.UnlockOSThread()
		}
	}()
	<-done
	return ns, listener, err
}
