package fleet

import (
	"context"
	"errors"
	"net"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// DialApp connects to the sandbox's web app.
func (s *Sandbox) DialApp(ctx context.Context) (net.Conn, error) {
	if s.Profile.App == nil {
		return nil, errors.New("the sandbox has no app")
	}
	return s.Dial(ctx, s.Profile.App.Port)
}

// Dial connects to a port of the sandbox.
func (s *Sandbox) Dial(ctx context.Context, port int) (net.Conn, error) {
	conn, err := s.fleet.Runner.Dial(ctx, s.ID, port)
	if err != nil {
		return nil, err
	}
	return s.share.Conn(conn), nil
}

// Exec runs a command in the sandbox.
func (s *Sandbox) Exec(ctx context.Context, cmd sandbox.Command) (int, error) {
	if cmd.Stdin != nil {
		cmd.Stdin = s.share.Reader(cmd.Stdin)
	}
	if cmd.Stdout != nil {
		cmd.Stdout = s.share.Writer(cmd.Stdout)
	}
	return s.fleet.Runner.Exec(ctx, s.ID, cmd)
}

// Stats measures the sandbox.
func (s *Sandbox) Stats(ctx context.Context) (sandbox.Stats, error) {
	return s.fleet.Runner.Stats(ctx, s.ID)
}

// KeepsFilesInMemory reports whether the sandbox's files count against its limit on memory.
func (s *Sandbox) KeepsFilesInMemory() bool {
	return s.Profile.DiskBytes == 0 && s.fleet.Config.Runner.Abilities().Isolates
}
