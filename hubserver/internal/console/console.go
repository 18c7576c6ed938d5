// Package console joins a command in a sandbox to a websocket.
package console

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// Input is what a client sends: binary messages to read, and text ones with a terminal's size.
type Input struct {
	Keys  io.ReadCloser // which must be closed
	Sizes chan sandbox.Size
}

// Options are how Read treats what comes.
type Options struct {
	// FirstSize, if set, is sent on Sizes if keys come before a size does.
	FirstSize *sandbox.Size

	// EmptyEnds has an empty binary message end Keys.
	EmptyEnds bool

	Typed func() // is called for each binary message
	Gone  func() // is called once the client has left
}

// Read follows a client until it leaves or ctx ends. It holds no more of a paste than one buffer.
func Read(ctx context.Context, conn *websocket.Conn, opts Options) Input {
	keys, typed := io.Pipe()
	in := Input{Keys: keys, Sizes: make(chan sandbox.Size, 1)}
	resize := func(size sandbox.Size) {
		opts.FirstSize = nil
		select {
		case <-in.Sizes: // nobody has taken the last, and perhaps nobody will
		default:
		}
		in.Sizes <- size
	}
	to := keyboard{typed, Output{Context: ctx, Conn: conn}, opts.Gone}
	go func() {
		defer opts.Gone()
		for buffer := make([]byte, 8<<10); ; {
			kind, message, err := conn.Reader(ctx)
			if err != nil {
				return
			}
			if kind == websocket.MessageText {
				size := sandbox.Size{Cols: 80, Rows: 24}
				if text, err := io.ReadAll(io.LimitReader(message, 1<<10)); err != nil || json.Unmarshal(text, &size) != nil {
					return
				}
				resize(size)
				continue
			}
			if opts.FirstSize != nil {
				resize(*opts.FirstSize)
			}
			opts.Typed()
			if size, err := io.CopyBuffer(to, message, buffer); err != nil {
				return
			} else if size == 0 && opts.EmptyEnds {
				_ = typed.Close()
			}
		}
	}()
	return in
}

// A keyboard looks for its client while the command takes no input. Nothing is read
// meanwhile, so only a write can show that the client has gone.
type keyboard struct {
	command io.Writer
	client  Output
	gone    func()
}

func (k keyboard) Write(keys []byte) (int, error) {
	taken := make(chan struct{})
	defer close(taken)
	defer time.AfterFunc(time.Second, func() {
		for {
			if _, err := k.client.Write(nil); err != nil {
				k.gone()
				return
			}
			select {
			case <-taken:
				return
			case <-time.After(time.Second):
			}
		}
	}).Stop()
	return k.command.Write(keys)
}

// Output sends each write as a binary message, after Prefix.
type Output struct {
	Context context.Context
	Conn    *websocket.Conn
	Prefix  []byte
}

func (o Output) Write(p []byte) (int, error) {
	message := p
	if o.Prefix != nil {
		message = slices.Concat(o.Prefix, p)
	}
	return len(p), o.Conn.Write(o.Context, websocket.MessageBinary, message)
}
