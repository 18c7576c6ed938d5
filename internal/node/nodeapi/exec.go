package nodeapi

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// Exec runs a command in a sandbox, and returns its exit code.
func (c Client) Exec(ctx context.Context, alloc string, cmd sandbox.Command) (int, error) {
	req := ExecRequest{Args: cmd.Args}
	if cmd.Terminal != nil {
		req.Terminal = &cmd.Terminal.Size
	}
	conn, err := upgrade(ctx, c, allocPath(alloc, "exec"), req)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	// An Encoder may be shared. If sending fails, so does the receiving below.
	input := gob.NewEncoder(conn)
	go sendStdin(input, cmd.Stdin)
	if cmd.Terminal != nil {
		go sendSizes(ctx, input, cmd.Terminal.Resize)
	}

	output := gob.NewDecoder(conn)
	for {
		var event ExecOutput
		if err := output.Decode(&event); err != nil {
			return 0, cmp.Or(ctx.Err(), fmt.Errorf("the node agent broke off the command: %w", err))
		}
		if err := errors.Join(deliver(cmd.Stdout, event.Stdout), deliver(cmd.Stderr, event.Stderr)); err != nil {
			return 0, err
		}
		if event.Error != "" {
			return 0, errors.New(event.Error)
		}
		if event.Exited {
			return event.ExitCode, nil
		}
	}
}

func sendStdin(input *gob.Encoder, stdin io.Reader) {
	if stdin != nil {
		_, _ = io.Copy(WriterFunc(func(p []byte) error { return input.Encode(ExecInput{Stdin: p}) }), stdin)
	}
	_ = input.Encode(ExecInput{CloseStdin: true})
}

func sendSizes(ctx context.Context, input *gob.Encoder, sizes <-chan sandbox.Size) {
	for {
		select {
		case <-ctx.Done():
			return
		case size, ok := <-sizes:
			if !ok || input.Encode(ExecInput{Resize: &size}) != nil {
				return
			}
		}
	}
}

func deliver(w io.Writer, p []byte) error {
	if w == nil || len(p) == 0 {
		return nil
	}
	_, err := w.Write(p)
	return err
}

// A WriterFunc turns writes into events of an exec, each of a bounded size.
type WriterFunc func([]byte) error

func (f WriterFunc) Write(p []byte) (int, error) {
	for sent := 0; sent < len(p); sent += maxEventBytes {
		if err := f(p[sent:min(sent+maxEventBytes, len(p))]); err != nil {
			return sent, err
		}
	}
	return len(p), nil
}

const maxEventBytes = 32 << 10
