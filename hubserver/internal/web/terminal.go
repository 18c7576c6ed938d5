package web

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/hubserver/internal/budget"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/internal/sandbox"
)

var shell = []string{"sh", "-c", `if command -v bash >/dev/null 2>&1; then exec bash; else exec sh; fi`}

// shellCost is what the way to a shell may hold, in the hub and in the node's agent.
const shellCost = 1 << 20

type terminalView struct {
	Seat   string
	EndsAt time.Time
	Built  bool // xterm.js is embedded
}

// terminal stands in for the app of a profile that has none.
func (s *Site) terminal(w http.ResponseWriter, r *http.Request, box *fleet.Sandbox, path string) {
	switch path {
	case "":
		s.Pages.Render(w, http.StatusOK, "terminal", terminalView{Seat: box.Owner, Built: pages.HasTerminal(), EndsAt: box.EndsAt()})
	case "terminal":
		s.runShell(w, r, box)
	default:
		s.notFound(w, r)
	}
}

// runShell carries the terminal's bytes in binary messages, and its size in
// text ones. The browser sends its size first.
func (s *Site) runShell(w http.ResponseWriter, r *http.Request, box *fleet.Sandbox) {
	if budget.LeaseOf(r.Context()).Grow(shellCost) != nil {
		tooMany(w)
		return
	}
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // the gate checked the origin
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(1 << 20)
	ctx, cancel := context.WithCancel(box.Context())
	defer cancel()

	keys, typed := io.Pipe()
	defer func() { _ = keys.Close() }()
	sizes := make(chan sandbox.Size)
	go func() {
		defer cancel()
		readTerminal(ctx, conn, box, keyboard{typed, screen{ctx, conn}, cancel}, sizes)
	}()

	tty := &sandbox.Terminal{Resize: sizes}
	select {
	case tty.Size = <-sizes:
	case <-ctx.Done():
		return
	}
	if _, err := box.Exec(ctx, sandbox.Command{Args: shell, Stdin: keys, Stdout: screen{ctx, conn}, Terminal: tty}); err != nil && ctx.Err() == nil {
		s.Log.Warn("a terminal failed", "sandbox", box.ID, "error", err)
		_ = conn.Close(websocket.StatusInternalError, "The shell could not be run.")
		return
	}
	_ = conn.Close(websocket.StatusNormalClosure, "The shell has exited.")
}

// readTerminal holds no more of a paste than one buffer.
func readTerminal(ctx context.Context, conn *websocket.Conn, box *fleet.Sandbox, typed io.Writer, sizes chan<- sandbox.Size) {
	buffer := make([]byte, 8<<10)
	for sized := false; ; {
		kind, message, err := conn.Reader(ctx)
		if err != nil {
			return
		}
		size := sandbox.Size{Cols: 80, Rows: 24}
		if kind == websocket.MessageText {
			if text, err := io.ReadAll(io.LimitReader(message, 1<<10)); err != nil || json.Unmarshal(text, &size) != nil {
				return
			}
		}
		if kind == websocket.MessageText || !sized {
			sized = true
			select {
			case sizes <- size:
			case <-ctx.Done():
				return
			}
		}
		if kind == websocket.MessageBinary {
			box.Sent()
			if _, err := io.CopyBuffer(typed, message, buffer); err != nil {
				return
			}
		}
	}
}

// A keyboard looks for its browser while the shell takes no input. Nothing is read
// meanwhile, so only a write can show that the browser has gone.
type keyboard struct {
	shell  io.Writer
	screen screen
	gone   func()
}

func (k keyboard) Write(keys []byte) (int, error) {
	taken := make(chan struct{})
	defer close(taken)
	defer time.AfterFunc(time.Second, func() {
		for {
			if _, err := k.screen.Write(nil); err != nil {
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
	return k.shell.Write(keys)
}

type screen struct {
	ctx  context.Context
	conn *websocket.Conn
}

func (s screen) Write(output []byte) (int, error) {
	return len(output), s.conn.Write(s.ctx, websocket.MessageBinary, output)
}
