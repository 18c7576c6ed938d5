package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// TerminalSize is in characters.
type TerminalSize struct {
	Cols uint16 `json:"cols"`
	Rows uint16 `json:"rows"`
}

// ExecRequest is the first message on the websocket of an exec. Later text messages
// are a TerminalSize, and binary ones are input. An empty one ends that.
type ExecRequest struct {
	Command  []string      `json:"command"`
	Terminal *TerminalSize `json:"terminal,omitempty"`
}

// The first byte of each binary message from an exec says which stream the rest is from.
const (
	ExecStdout = 1
	ExecStderr = 2
)

// ExecResult is the last message from an exec, and the only one in text.
type ExecResult struct {
	ExitCode int    `json:"exitCode"`
	Error    string `json:"error,omitempty"`
}

// ExecStreams are a command's input and output. Any may be nil.
type ExecStreams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Resize         <-chan TerminalSize
}

// Exec runs a command in a sandbox, as its user, and returns the exit code. It is audited.
func (c *Client) Exec(ctx context.Context, id string, request ExecRequest, streams ExecStreams) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	address := c.url("sandboxes/" + url.PathEscape(id) + "/exec")
	conn, resp, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPClient: c.HTTPClient, HTTPHeader: http.Header{"Authorization": {"Bearer " + c.Token}}})
	if err != nil && resp != nil {
		return 0, refusalIn(resp)
	} else if err != nil {
		return 0, err
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1)
	if err := wsjson.Write(ctx, conn, request); err != nil {
		return 0, err
	}
	go sendInput(ctx, conn, streams.Stdin)
	go sendSizes(ctx, conn, streams.Resize)
	outputs := map[byte]io.Writer{ExecStdout: streams.Stdout, ExecStderr: streams.Stderr}
	for {
		kind, message, err := conn.Read(ctx)
		switch {
		case err != nil:
			return 0, fmt.Errorf("the hub broke off the command: %w", err)
		case kind == websocket.MessageText:
			var result ExecResult
			if err = json.Unmarshal(message, &result); result.Error != "" {
				err = errors.New(result.Error)
			}
			return result.ExitCode, err
		case len(message) > 0 && outputs[message[0]] != nil:
			if _, err := outputs[message[0]].Write(message[1:]); err != nil {
				return 0, err
			}
		}
	}
}

// sendInput reports no failure, since the receiving then fails too.
func sendInput(ctx context.Context, conn *websocket.Conn, stdin io.Reader) {
	for buffer := make([]byte, 16<<10); stdin != nil; {
		n, err := stdin.Read(buffer)
		if (n > 0 && conn.Write(ctx, websocket.MessageBinary, buffer[:n]) != nil) || err != nil {
			break
		}
	}
	_ = conn.Write(ctx, websocket.MessageBinary, nil)
}

func sendSizes(ctx context.Context, conn *websocket.Conn, sizes <-chan TerminalSize) {
	for {
		select {
		case size, open := <-sizes:
			if !open || wsjson.Write(ctx, conn, size) != nil {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}
