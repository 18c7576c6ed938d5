package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/internal/inner"
)

const shellExited = "The shell has exited."

func (*Tools) listShells(c Call) error {
	shells, err := c.Sandbox.Inner().Shells(c.Context())
	if err != nil {
		return err
	}
	return answer(c, items(shells))
}

func (*Tools) hangUp(c Call) error { return done(c, c.Sandbox.Inner().HangUp(c.Context(), c.name)) }

// viewerOf reads the query. All but the session is for a client that asks to be paced.
func viewerOf(query url.Values) (inner.Viewer, error) {
	number := func(name string, bits int) uint64 {
		value, _ := strconv.ParseUint(query.Get(name), 10, bits)
		return value
	}
	viewer := inner.Viewer{Shell: cmp.Or(strings.TrimSpace(query.Get("session")), "1"), Paced: query.Has("paced"), ID: inner.Printable(query.Get("id"), 32), Position: inner.Replaying}
	if !inner.ValidShellName(viewer.Shell) {
		return viewer, apierr.New(http.StatusBadRequest, "A session's name is up to 32 letters, digits, dots, dashes and underscores.")
	}
	if size := (inner.Size{Cols: uint16(number("cols", 16)), Rows: uint16(number("rows", 16))}); size.Cols > 0 && size.Rows > 0 {
		viewer.Size = size
	}
	if position, err := strconv.ParseInt(query.Get("position"), 10, 64); err == nil {
		viewer.Position = position
	}
	return viewer, nil
}

// terminal joins a websocket to a shell that outlives it. docs/tools.md has the messages.
func (t *Tools) terminal(c Call) error {
	viewer, err := viewerOf(c.URL.Query())
	if err != nil {
		return err
	} else if c.Header.Get("Upgrade") == "" {
		return apierr.New(http.StatusUpgradeRequired, "This address is a websocket.")
	}
	view, err := c.Sandbox.Inner().Attach(c.Context(), viewer)
	switch {
	case errors.Is(err, fleet.ErrNoInner) && viewer.ID == "":
		return t.runPlainShell(c, viewer.Paced)
	case err == nil:
		defer view.Close()
	case inner.KindOf(err) == "":
		return err
	}
	conn := accept(c)
	if conn == nil {
		return nil
	}
	defer func() { _ = conn.CloseNow() }()
	// A page cannot read the answer to a handshake, so a refusal that will last is told here.
	if inner.KindOf(err) == inner.Missing {
		_ = conn.Close(websocket.StatusNormalClosure, shellExited)
	} else if err != nil {
		const longestReason = 120
		_ = conn.Close(websocket.StatusPolicyViolation, strings.ToValidUTF8(err.Error()[:min(len(err.Error()), longestReason)], ""))
	} else {
		go func() {
			defer view.Close()
			passInput(c, conn, view)
		}()
		passOutput(c.Context(), conn, view, viewer.Paced)
	}
	return nil
}

// accept returns nil if it has refused.
func accept(c Call) *websocket.Conn {
	conn, err := websocket.Accept(c.Writer, c.Request, &websocket.AcceptOptions{InsecureSkipVerify: true}) // the gate checked the origin
	if err != nil {
		return nil
	}
	conn.SetReadLimit(1 << 20)
	return conn
}

// A clientMessage is one in text.
type clientMessage struct {
	inner.Size
	Seen *int64 `json:"seen"`
	Ping bool   `json:"ping"`
}

// passInput returns when either side has gone. It holds no more of a paste than one buffer.
func passInput(c Call, conn *websocket.Conn, view *inner.View) {
	for buffer := make([]byte, 8<<10); ; {
		kind, message, err := conn.Reader(c.Context())
		if err == nil && kind == websocket.MessageBinary {
			c.Sandbox.Sent()
			_, err = io.CopyBuffer(view, message, buffer)
		} else if err == nil {
			err = obey(c.Context(), conn, view, message)
		}
		if err != nil {
			return
		}
	}
}

func obey(ctx context.Context, conn *websocket.Conn, view *inner.View, message io.Reader) error {
	var said clientMessage
	text, err := io.ReadAll(io.LimitReader(message, 1<<10))
	if err = cmp.Or(err, json.Unmarshal(text, &said)); err != nil {
		return err
	} else if said.Ping {
		return wsjson.Write(ctx, conn, inner.Event{})
	}
	return view.Control(inner.Control{Size: said.Size, Seen: said.Seen})
}

func passOutput(ctx context.Context, conn *websocket.Conn, view *inner.View, paced bool) {
	for {
		output, event, err := view.Next()
		switch {
		case err != nil:
			_ = conn.Close(websocket.StatusTryAgainLater, "The connection to the sandbox was lost.")
		case event.Exited:
			_ = conn.Close(websocket.StatusNormalClosure, shellExited)
			return
		case output == nil && paced:
			err = wsjson.Write(ctx, conn, event)
		case output == nil:
		case paced:
			err = conn.Write(ctx, websocket.MessageBinary, output)
		default:
			err = conn.Write(ctx, websocket.MessageBinary, output.Text())
		}
		if err != nil {
			return
		}
	}
}
