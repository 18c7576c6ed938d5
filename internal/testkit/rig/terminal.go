//go:build e2e

package rig

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// A Terminal is one websocket to a seat's shell.
type Terminal struct {
	t    testing.TB
	conn *websocket.Conn
}

// Terminal opens the web terminal of a browser's seat.
func (h *Hub) Terminal(b *hubtest.Browser) *Terminal {
	h.t.Helper()
	conn, _, err := websocket.Dial(h.t.Context(), h.URL+b.Prefix+"terminal",
		&websocket.DialOptions{HTTPClient: b.Client, HTTPHeader: http.Header{"Origin": {h.URL}}})
	if err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(func() { _ = conn.CloseNow() })
	return &Terminal{t: h.t, conn: conn}
}

// Expect types a line, and waits until the shell has written want.
func (term *Terminal) Expect(line, want string) {
	term.t.Helper()
	ctx, cancel := context.WithTimeout(term.t.Context(), time.Minute)
	defer cancel()
	var screen strings.Builder
	err := term.conn.Write(ctx, websocket.MessageBinary, []byte(line+"\n"))
	for err == nil && !strings.Contains(screen.String(), want) {
		var output []byte
		_, output, err = term.conn.Read(ctx)
		screen.Write(output)
	}
	if err != nil {
		term.t.Fatalf("%s: %v; the screen shows %q, want %q", line, err, &screen, want)
	}
}

// AwaitClose waits until the hub has closed the websocket.
func (term *Terminal) AwaitClose() {
	term.t.Helper()
	ctx, cancel := context.WithTimeout(term.t.Context(), time.Minute)
	defer cancel()
	for err := error(nil); err == nil; {
		_, _, err = term.conn.Read(ctx)
	}
	if ctx.Err() != nil {
		term.t.Fatal("the terminal stays open")
	}
}
