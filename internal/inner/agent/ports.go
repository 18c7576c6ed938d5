package agent

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/sandhub/sandhub/internal/inner"
)

// A socket is one that listens.
type socket struct {
	address netip.AddrPort
	program string
}

// dockerResolver listens in a sandbox's network under runc, and is no process of the sandbox.
var dockerResolver = netip.AddrFrom4([4]byte{127, 0, 0, 11})

func (a *Agent) sockets() ([]socket, error) {
	found, err := listeningSockets(a.Mark)
	found = slices.DeleteFunc(found, func(s socket) bool { return s.address.Addr() == dockerResolver || s.address.Port() == inner.Port })
	slices.SortStableFunc(found, func(a, b socket) int { return cmp.Compare(a.address.Port(), b.address.Port()) })
	return found, err
}

func (a *Agent) listPorts(c *call) error {
	const longestName = 32
	found, err := a.sockets()
	if err != nil {
		return err
	}
	var reply inner.Reply
	for _, s := range slices.CompactFunc(found, func(a, b socket) bool { return a.address.Port() == b.address.Port() }) {
		if len(reply.Ports) < inner.MaxPorts {
			reply.Ports = append(reply.Ports, inner.Listener{Port: int(s.address.Port()), Program: inner.Printable(s.program, longestName)})
		}
	}
	return c.reply(reply)
}

var loopbacks = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}

func (a *Agent) dial(port uint16) net.Conn {
	// In a network of its own, whatever answers is the sandbox's, and a look at /proc can be spared.
	if a.Mark == "" {
		if conn := dialAny(loopbacks, port); conn != nil {
			return conn
		}
	}
	found, _ := a.sockets()
	var addresses []netip.Addr
	for _, s := range found {
		switch address := s.address.Addr(); {
		case s.address.Port() != port:
		case !address.IsUnspecified():
			addresses = append(addresses, address)
		case address.Is4():
			addresses = append(addresses, loopbacks[0])
		default:
			addresses = append(addresses, loopbacks[1], loopbacks[0])
		}
	}
	return dialAny(addresses, port)
}

func dialAny(addresses []netip.Addr, port uint16) net.Conn {
	const dialTime = 10 * time.Second
	for _, address := range addresses {
		if conn, err := net.DialTimeout("tcp", netip.AddrPortFrom(address, port).String(), dialTime); err == nil {
			return conn
		}
	}
	return nil
}

func (a *Agent) relay(c *call) error {
	var app net.Conn
	if c.Port > 0 && c.Port <= 65535 && c.Port != inner.Port {
		app = a.dial(uint16(c.Port))
	}
	if app == nil {
		return &inner.Error{Kind: inner.Missing, Text: fmt.Sprintf("nothing listens on port %d", c.Port)}
	}
	defer app.Close()
	if c.reply(inner.Reply{}) != nil {
		return nil
	}
	// The hub's proxy never closes half of a connection, so its end is the end.
	var toApp sync.WaitGroup
	toApp.Go(func() {
		_, _ = io.Copy(app, c.conn)
		_ = app.SetReadDeadline(time.Now().Add(time.Second))
	})
	_, _ = io.Copy(c.conn, app)
	if half, ok := c.conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
	_ = c.conn.SetReadDeadline(time.Now().Add(time.Second))
	_ = app.SetWriteDeadline(time.Now().Add(time.Second))
	toApp.Wait()
	return nil
}
