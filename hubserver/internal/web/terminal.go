package web

import (
	"context"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/hubserver/internal/budget"
	"github.com/sandhub/sandhub/hubserver/internal/console"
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
		refuseOverBudget(w)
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

	in := console.Read(ctx, conn, console.Options{FirstSize: &sandbox.Size{Cols: 80, Rows: 24}, Typed: box.Sent, Gone: cancel})
	defer in.Keys.Close()

	tty := &sandbox.Terminal{Resize: in.Sizes}
	select {
	case tty.Size = <-in.Sizes:
	case <-ctx.Done():
		return
	}
	if _, err := box.Exec(ctx, sandbox.Command{Args: shell, Stdin: in.Keys, Stdout: console.Output{Context: ctx, Conn: conn}, Terminal: tty}); err != nil && ctx.Err() == nil {
		s.Log.Warn("a terminal failed", "sandbox", box.ID, "error", err)
		_ = conn.Close(websocket.StatusInternalError, "The shell could not be run.")
		return
	}
	_ = conn.Close(websocket.StatusNormalClosure, "The shell has exited.")
}
