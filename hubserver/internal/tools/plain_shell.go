package tools

import (
	"context"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/hubserver/internal/console"
	"github.com/sandhub/sandhub/internal/sandbox"
)

var shell = []string{"sh", "-c", `if command -v bash >/dev/null 2>&1; then exec bash; else exec sh; fi`}

// plainShellCost is what the way through Exec may hold, in the hub and in the node's agent.
const plainShellCost = 1<<20 - messageCost

// PlainShell joins a websocket to a shell that ends with it, and needs no inner agent.
// The terminal's bytes are in binary messages, and its size, which comes first, in text ones.
func (t *Tools) PlainShell(c Call) error {
	return t.perform(c, func(t *Tools, c Call) error { return t.runPlainShell(c, false) })
}

// runPlainShell may first announce that it is one, to a client that expects more.
func (t *Tools) runPlainShell(c Call, announce bool) error {
	if err := c.charge(plainShellCost); err != nil {
		return err
	}
	conn := accept(c)
	if conn == nil {
		return nil
	}
	defer func() { _ = conn.CloseNow() }()
	ctx, cancel := context.WithCancel(c.Context())
	defer cancel()
	if announce {
		_ = conn.Write(ctx, websocket.MessageText, []byte(`{"plain":true}`)) // or the reading fails too
	}

	in := console.Read(ctx, conn, console.Options{FirstSize: &sandbox.Size{Cols: 80, Rows: 24}, Typed: c.Sandbox.Sent, Gone: cancel})
	defer in.Keys.Close()

	tty := &sandbox.Terminal{Resize: in.Sizes}
	select {
	case tty.Size = <-in.Sizes:
	case <-ctx.Done():
		return nil
	}
	_, err := c.Sandbox.Exec(ctx, sandbox.Command{Args: shell, Stdin: in.Keys, Stdout: console.Output{Context: ctx, Conn: conn}, Terminal: tty})
	switch {
	case ctx.Err() != nil:
	case err != nil:
		t.Log.Warn("a terminal failed", "sandbox", c.Sandbox.ID, "error", err)
		_ = conn.Close(websocket.StatusInternalError, "The shell could not be run.")
	default:
		_ = conn.Close(websocket.StatusNormalClosure, shellExited)
	}
	return nil
}
