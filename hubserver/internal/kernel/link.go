// Package kernel starts Jupyter kernels and speaks their protocol. It takes a
// kernel for hostile.
package kernel

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
	"golang.org/x/sync/errgroup"
)

// Ports are where a kernel listens. launcher.py has them too.
var Ports = map[Channel]int{Shell: 9101, IOPub: 9102, Stdin: 9103, Control: 9104}

// identity is always the same, so that the reply to a cell reaches the next hub too.
var identity = zmq4.SocketIdentity("sandhub")

const ioTimeout = 30 * time.Second

// A Dialer connects to a port of a kernel's sandbox.
type Dialer func(ctx context.Context, port int) (net.Conn, error)

// A Link is a connection to each channel of one kernel. It queues nothing: a
// kernel can send only as fast as its messages are handled.
type Link struct {
	key     string
	sockets map[Channel]*socket
}

type socket struct {
	conn    *boundedConn
	zmq     *zmq4.Conn
	sending sync.Mutex
}

// Dial connects to a kernel whose messages are signed with key.
func Dial(ctx context.Context, dial Dialer, key string) (*Link, error) {
	l := &Link{key: key, sockets: map[Channel]*socket{}}
	var dialing errgroup.Group
	for channel, port := range Ports {
		s := &socket{}
		l.sockets[channel] = s
		dialing.Go(func() error {
			conn, err := dial(ctx, port)
			if err != nil {
				return err
			}
			s.conn = newBoundedConn(conn)
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			return s.handshake(channel)
		})
	}
	if err := dialing.Wait(); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// recoverAsError is deferred around the library, which trusts the lengths inside a command.
func recoverAsError(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v", ErrHostile, cause)
	}
}

func (s *socket) handshake(channel Channel) (err error) {
	defer recoverAsError(&err)
	_ = s.conn.SetDeadline(time.Now().Add(ioTimeout))
	defer func() { _ = s.conn.SetDeadline(time.Time{}) }()
	if channel != IOPub {
		s.zmq, err = zmq4.Open(s.conn, null.Security(), zmq4.Dealer, identity, false, nil)
		return err
	}
	if s.zmq, err = zmq4.Open(s.conn, null.Security(), zmq4.Sub, nil, false, nil); err != nil {
		return err
	}
	const subscribeToAll = "\x01"
	return s.zmq.SendMsg(zmq4.NewMsgString(subscribeToAll))
}

// Close ends Receive.
func (l *Link) Close() {
	for _, s := range l.sockets {
		if s.conn != nil {
			_ = s.conn.Close()
		}
	}
}

// Send sends a message on Shell, Stdin or Control.
func (l *Link) Send(m *Message) error {
	s := l.sockets[m.Channel]
	if s == nil || m.Channel == IOPub {
		return fmt.Errorf("a kernel takes no messages on the channel %.20q", m.Channel)
	}
	s.sending.Lock()
	defer s.sending.Unlock()
	_ = s.conn.SetWriteDeadline(time.Now().Add(ioTimeout))
	err := s.zmq.SendMsg(zmq4.NewMsgFrom(m.frames(l.key)...))
	if err != nil {
		l.Close() // a part may have gone out
	}
	return err
}

// Receive calls handle with each message, from a goroutine for each channel,
// until a connection fails.
func (l *Link) Receive(handle func(*Message)) error {
	var readers sync.WaitGroup
	var first sync.Once
	var cause error
	for channel, s := range l.sockets {
		readers.Go(func() {
			err := s.receive(channel, l.key, handle)
			first.Do(func() { cause = err })
			l.Close()
		})
	}
	readers.Wait()
	return cause
}

func (s *socket) receive(channel Channel, key string, handle func(*Message)) error {
	for {
		s.conn.dropped = 0
		frames, err := s.next()
		if err != nil {
			return err
		}
		if m := parse(channel, frames, key, s.conn.dropped); m != nil {
			handle(m)
		}
	}
}

func (s *socket) next() (frames [][]byte, err error) {
	defer recoverAsError(&err)
	received, err := s.zmq.RecvMsg()
	return received.Frames, err
}
