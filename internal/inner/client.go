package inner

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"time"
)

// patience is for a Reply. A sandbox may be short of CPU, and have many files to count.
const patience = time.Minute

// A Client makes one connection for each call. A call's context bounds what it returns too.
type Client struct {
	Dial  func(context.Context) (net.Conn, error)
	Token string
	Pace  func() // as Frames has it
}

// An exchange is a connection whose Request has been answered.
type exchange struct {
	conn   net.Conn
	frames Frames
	reply  Reply
	unbind func() bool
}

func (c Client) open(ctx context.Context, request Request) (*exchange, error) {
	conn, err := c.Dial(ctx)
	if err != nil {
		return nil, err
	}
	e := &exchange{conn: conn, frames: Frames{Conn: conn, Pace: c.Pace}, unbind: context.AfterFunc(ctx, func() { _ = conn.Close() })}
	request.Token = c.Token
	most := MaxMessage
	if request.Op == OpList {
		most = MaxListing
	}
	if err := e.ask(request, most); err != nil {
		_ = e.Close()
		return nil, err
	}
	return e, nil
}

func (e *exchange) ask(message any, most int) error {
	_ = e.conn.SetDeadline(time.Now().Add(patience))
	defer func() { _ = e.conn.SetDeadline(time.Time{}) }()
	if err := e.frames.Send(message); err != nil {
		return err
	}
	if err := e.frames.Receive(&e.reply, most); err != nil {
		return err
	}
	if e.reply.Version < 1 {
		return fmt.Errorf("%w: its reply has no version", ErrGarbled)
	}
	return e.reply.failure()
}

func (e *exchange) Close() error {
	e.unbind()
	return e.conn.Close()
}

func (c Client) call(ctx context.Context, request Request) (Reply, error) {
	e, err := c.open(ctx, request)
	if err != nil {
		return Reply{}, err
	}
	_ = e.Close()
	return e.reply, nil
}

func atMost[T any](list []T, most int) []T { return list[:min(len(list), most)] }

// Shells lists them, oldest first.
func (c Client) Shells(ctx context.Context) ([]Shell, error) {
	reply, err := c.call(ctx, Request{Op: OpShells})
	return slices.DeleteFunc(atMost(reply.Shells, MaxShells), func(s Shell) bool { return !ValidShellName(s.Name) }), err
}

// HangUp ends a shell, as closing its window would.
func (c Client) HangUp(ctx context.Context, shell string) error {
	_, err := c.call(ctx, Request{Op: OpHangUp, Viewer: Viewer{Shell: shell}})
	return err
}

// Ports lists what listens, by number.
func (c Client) Ports(ctx context.Context) ([]Listener, error) {
	reply, err := c.call(ctx, Request{Op: OpPorts})
	return slices.DeleteFunc(atMost(reply.Ports, MaxPorts), func(l Listener) bool { return l.Port < 1 || l.Port > 65535 }), err
}

// Relay connects to a port as from inside the sandbox. The connection outlives ctx.
func (c Client) Relay(ctx context.Context, port int) (net.Conn, error) {
	e, err := c.open(ctx, Request{Op: OpRelay, Port: port})
	if err != nil {
		return nil, err
	}
	e.unbind()
	return e.conn, nil
}

// Stat describes a file or a folder.
func (c Client) Stat(ctx context.Context, path string) (Entry, error) {
	reply, err := c.call(ctx, Request{Op: OpStat, Path: []byte(path)})
	return append(reply.Entries, Entry{})[0], err
}

// List returns a folder's entries, and whether it has more.
func (c Client) List(ctx context.Context, path string) (entries []Entry, more bool, err error) {
	reply, err := c.call(ctx, Request{Op: OpList, Path: []byte(path)})
	return atMost(reply.Entries, MaxEntries), reply.More, err
}

// Remove deletes a file, or a folder with all that it holds.
func (c Client) Remove(ctx context.Context, path string) error {
	_, err := c.call(ctx, Request{Op: OpRemove, Path: []byte(path)})
	return err
}

// A Download is a file or an archive on its way out of a sandbox. It must be closed.
type Download struct {
	Stream
	Size int64 // as Reply has it

	e *exchange
}

func (d *Download) Read(p []byte) (int, error) {
	_ = d.e.conn.SetReadDeadline(time.Now().Add(patience))
	return d.Stream.Read(p)
}

// Close ends it, whole or not.
func (d *Download) Close() error { return d.e.Close() }

func (c Client) download(ctx context.Context, request Request) (*Download, error) {
	e, err := c.open(ctx, request)
	if err != nil {
		return nil, err
	}
	return &Download{Stream: Stream{Frames: &e.frames}, e: e, Size: max(e.reply.Size, 0)}, nil
}

// Read fetches a file.
func (c Client) Read(ctx context.Context, path string) (*Download, error) {
	return c.download(ctx, Request{Op: OpRead, Path: []byte(path)})
}

// Pack fetches what a folder holds, or one file, as a tar archive.
func (c Client) Pack(ctx context.Context, path string, how Packing) (*Download, error) {
	return c.download(ctx, Request{Op: OpPack, Path: []byte(path), Packing: how})
}

// Write makes a file, and the folders that lead to it. It appears only once it is whole.
func (c Client) Write(ctx context.Context, path string, content io.Reader, replace bool) error {
	return c.upload(ctx, Request{Op: OpWrite, Path: []byte(path), Replace: replace}, content)
}

// Unpack adds what a tar archive holds to a folder, which it makes if need be.
func (c Client) Unpack(ctx context.Context, path string, archive io.Reader) error {
	return c.upload(ctx, Request{Op: OpUnpack, Path: []byte(path)}, archive)
}

func (c Client) upload(ctx context.Context, request Request, content io.Reader) error {
	e, err := c.open(ctx, request)
	if err != nil {
		return err
	}
	defer e.Close()
	// The agent tells of a failure at once, and reads on until the connection closes.
	var last Reply
	var failure error
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		if failure = e.frames.Receive(&last, MaxMessage); failure == nil {
			failure = last.failure()
		}
		_ = e.conn.Close()
	}()
	for buffer := make([]byte, MaxData); err == nil; {
		var n int
		n, err = content.Read(buffer)
		_ = e.conn.SetWriteDeadline(time.Now().Add(patience))
		if _, lost := e.frames.Write(buffer[:n]); lost != nil {
			_ = e.conn.Close()
			<-answered
			if KindOf(failure) != "" {
				return failure
			}
			return lost
		}
	}
	if err != io.EOF { //nolint:errorlint // a Reader's own end is never wrapped
		return err
	}
	_ = e.conn.SetDeadline(time.Now().Add(patience))
	_ = e.frames.Send(Reply{Version: Version}) // if that fails, so does the answer
	<-answered
	return failure
}

// A View is a viewer's connection to a shell. Writing to it types. It must be closed.
type View struct{ e *exchange }

// Attach shows a shell.
func (c Client) Attach(ctx context.Context, viewer Viewer) (*View, error) {
	e, err := c.open(ctx, Request{Op: OpAttach, Viewer: viewer})
	if err != nil {
		return nil, err
	}
	return &View{e}, nil
}

// Output is some of what a shell wrote, after the position that follows it.
type Output []byte

// PositionSize is how many bytes of an Output its position takes.
const PositionSize = 8

// Position is where to go on from, or Replaying.
func (o Output) Position() int64 { return int64(binary.BigEndian.Uint64(o)) }

// Text is for the terminal.
func (o Output) Text() []byte { return o[PositionSize:] }

// Next returns output, which is good until the next call, or else an event.
func (v *View) Next() (Output, Event, error) {
	var event Event
	data, err := v.e.frames.Next(&event, MaxMessage)
	if data != nil && len(data) < PositionSize {
		return nil, event, fmt.Errorf("%w: output with no position", ErrGarbled)
	}
	return data, event, err
}

// An agent takes keys whatever its shell does, so one that does not is gone, or no agent.
func (v *View) Write(keys []byte) (int, error) {
	_ = v.e.conn.SetWriteDeadline(time.Now().Add(patience))
	return v.e.frames.Write(keys)
}

// Control tells the agent of the viewer's size or progress.
func (v *View) Control(c Control) error {
	_ = v.e.conn.SetWriteDeadline(time.Now().Add(patience))
	return v.e.frames.Send(c)
}

// Close leaves the shell running.
func (v *View) Close() error { return v.e.Close() }
