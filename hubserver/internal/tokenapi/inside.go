package tokenapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/console"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/internal/sandbox"
)

func (a *API) addInsideRoutes() {
	streamRoute[none, string](a, "GET /api/sandboxes/{id}/logs", "Read the output", "text/plain", a.logs,
		queryParameter("follow", "If true, the answer goes on until the sandbox ends."))
	streamRoute[none, api.ExecResult](a, "GET /api/sandboxes/{id}/exec", "Run a command over a websocket", "application/json", a.exec)
}

func (a *API) logs(c call, _ none) error {
	follow, err := strconv.ParseBool(cmp.Or(c.URL.Query().Get("follow"), "false"))
	if err != nil {
		return &api.Error{Status: http.StatusBadRequest, Detail: "follow is neither true nor false."}
	}
	begun := false
	write := func(output []byte) error {
		c.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		c.w.Header().Set("X-Content-Type-Options", "nosniff")
		begun = true
		if _, err := c.w.Write(output); err != nil {
			return err
		}
		return http.NewResponseController(c.w).Flush()
	}
	if box := a.Fleet.Live(c.PathValue("id")); box != nil {
		err = box.Log(c.Context(), follow, write)
	} else if ended, unknown := a.sandbox(c.PathValue("id")); unknown != nil {
		return unknown
	} else if ended.Reason != nil {
		err = write([]byte(ended.Reason.Output))
	}
	if err != nil && begun {
		panic(http.ErrAbortHandler) // so that a part is not taken for the whole
	}
	return err
}

func (a *API) exec(c call, _ none) error {
	box, err := a.entered(c)
	if err != nil {
		return err
	}
	conn, err := websocket.Accept(c.w, c.Request, nil)
	if err != nil {
		return nil // Accept has answered
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(maxBody)
	var result api.ExecResult
	if result.ExitCode, err = a.runCommand(c, conn, box); err != nil {
		result.Error = err.Error()
	}
	ctx, cancel := context.WithTimeout(c.Context(), bodyTimeout)
	defer cancel()
	if wsjson.Write(ctx, conn, result) == nil {
		_ = conn.Close(websocket.StatusNormalClosure, "")
	}
	return nil
}

func (a *API) runCommand(c call, conn *websocket.Conn, box *fleet.Sandbox) (int, error) {
	var request api.ExecRequest
	first, cancel := context.WithTimeout(c.Context(), bodyTimeout)
	defer cancel()
	if err := wsjson.Read(first, conn, &request); err != nil || len(request.Command) == 0 {
		return 0, errors.New(`The first message names no command. Send, for example, {"command": ["ls"]}.`)
	}
	a.Audit.Record(c.by.Actor, "exec", box.Owner, fmt.Sprintf("sandbox %s: %.2000s", box.ID, fmt.Sprintf("%q", request.Command)))

	ctx, leave := context.WithCancel(box.Context())
	defer leave()
	// Under the request's context, whose end closes the socket: the result is yet to be sent.
	in := console.Read(c.Context(), conn, console.Options{EmptyEnds: true, Typed: box.Sent, Gone: leave})
	defer in.Keys.Close()
	output := func(stream byte) io.Writer {
		return console.Output{Context: c.Context(), Conn: conn, Prefix: []byte{stream}}
	}
	cmd := sandbox.Command{Args: request.Command, Stdin: in.Keys, Stdout: output(api.ExecStdout), Stderr: output(api.ExecStderr)}
	if size := request.Terminal; size != nil {
		cmd.Terminal = &sandbox.Terminal{Size: sandbox.Size(*size), Resize: in.Sizes}
	}
	code, err := box.Exec(ctx, cmd)
	if err != nil && box.Context().Err() != nil {
		err = errors.New("The sandbox, or the hub, stopped before the command did.")
	}
	return code, err
}
