// Package agent is the inner agent. It runs in a sandbox, as its owner, and holds its
// shells, relays its ports, and reads and writes its files.
package agent

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/sandhub/sandhub/internal/inner"
)

// An Agent serves whoever has its token.
type Agent struct {
	Token   string
	WorkDir string
	Env     []string // of its shells
	Program string   // the path of one whose main is Main, if there is any

	// Mark, if set, is the entry of Env that tells the sandbox's processes from the machine's.
	Mark string

	mu     sync.Mutex
	shells []*shell // oldest first
}

// A call is one connection.
type call struct {
	inner.Request
	inner.Frames
	conn net.Conn
}

// Serve returns when the listener is closed, and leaves the shells running.
func (a *Agent) Serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of descriptors, or of memory
			time.Sleep(100 * time.Millisecond)
			continue
		}
		go a.serve(conn)
	}
}

func (a *Agent) serve(conn net.Conn) {
	const requestTime = time.Minute
	defer conn.Close()
	c := &call{Frames: inner.Frames{Conn: conn}, conn: conn}
	_ = conn.SetReadDeadline(time.Now().Add(requestTime))
	if c.Receive(&c.Request, inner.MaxMessage) != nil {
		return
	}
	_ = conn.SetReadDeadline(time.Time{})
	if err := a.perform(c); err != nil {
		_ = c.reply(inner.Reply{Error: describe(err)})
	}
}

// perform returns an error that is still to be told.
func (a *Agent) perform(c *call) error {
	if subtle.ConstantTimeCompare([]byte(c.Token), []byte(a.Token)) != 1 {
		return errors.New("that is not this sandbox's token")
	}
	switch c.Op {
	case inner.OpShells:
		return c.reply(inner.Reply{Shells: a.listShells()})
	case inner.OpAttach:
		return a.attach(c)
	case inner.OpHangUp:
		return a.hangUp(c)
	case inner.OpPorts:
		return a.listPorts(c)
	case inner.OpRelay:
		return a.relay(c)
	case inner.OpStat:
		return a.atPath(c, stat)
	case inner.OpList:
		return a.atPath(c, list)
	case inner.OpRead:
		return a.atPath(c, read)
	case inner.OpWrite:
		return a.atPath(c, write)
	case inner.OpRemove:
		return a.atPath(c, remove)
	case inner.OpPack:
		return a.atPath(c, pack)
	case inner.OpUnpack:
		return a.atPath(c, unpack)
	}
	return &inner.Error{Kind: inner.Unknown, Text: fmt.Sprintf("this sandbox started before sandhub could do %q; restart it", c.Op)}
}

func (c *call) reply(r inner.Reply) error {
	r.Version = inner.Version
	return c.Send(r)
}

func describe(err error) *inner.Error {
	if own, ok := errors.AsType[*inner.Error](err); ok {
		return own
	}
	described := &inner.Error{Kind: inner.Refused, Text: err.Error()}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		described.Text = cause.Path + ": " + cause.Err.Error()
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		described.Kind = inner.Missing
	case errors.Is(err, fs.ErrExist):
		described.Kind = inner.Exists
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		described.Kind = inner.Full
	}
	return described
}
