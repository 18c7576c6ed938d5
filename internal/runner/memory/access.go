package memory

import (
	"context"
	"fmt"
	"io"
	"net"
	"syscall"

	"github.com/sandhub/sandhub/internal/sandbox"
)

func (r *Runner) running(id string) (*box, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if b := r.find(id); b != nil && b.status.Phase == sandbox.Running {
		return b, nil
	}
	return nil, fmt.Errorf("sandbox %s: %w", id, sandbox.ErrNotRunning)
}

// Dial implements [sandbox.Runner].
func (r *Runner) Dial(ctx context.Context, id string, port int) (net.Conn, error) {
	b, err := r.running(id)
	if err != nil {
		return nil, err
	}
	b.listen.Do(func() {
		if r.app == nil || b.spec.Port == 0 {
			return
		}
		if handler := r.app(b.spec); handler != nil {
			b.listener = serve(b.life, handler)
		}
	})
	if b.listener == nil || port != b.spec.Port {
		return nil, fmt.Errorf("sandbox %s, port %d: %w", id, port, syscall.ECONNREFUSED)
	}
	return b.listener.dial(ctx)
}

// Exec copies Stdin to Stdout, whatever the command.
func (r *Runner) Exec(ctx context.Context, id string, cmd sandbox.Command) (int, error) {
	b, err := r.running(id)
	if err != nil || cmd.Stdin == nil {
		return 0, err
	}
	if cmd.Stdout == nil {
		cmd.Stdout = io.Discard
	}
	var resize <-chan sandbox.Size
	if cmd.Terminal != nil {
		resize = cmd.Terminal.Resize
	}
	copied := make(chan error, 1)
	go func() {
		_, err := io.Copy(cmd.Stdout, cmd.Stdin)
		copied <- err
	}()
	for {
		select {
		case _, open := <-resize:
			if !open {
				resize = nil
			}
		case err := <-copied:
			return 0, err
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-b.life.Done():
			return 0, sandbox.ErrNotRunning
		}
	}
}

// Stats reports that a running sandbox uses nothing.
func (r *Runner) Stats(_ context.Context, id string) (sandbox.Stats, error) {
	_, err := r.running(id)
	return sandbox.Stats{}, err
}

// Output reports that a sandbox wrote nothing but what it ended with.
func (r *Runner) Output(_ context.Context, id string) ([]byte, error) {
	_, err := r.running(id)
	r.mu.Lock()
	defer r.mu.Unlock()
	if b := r.find(id); b != nil && b.status.Failure != nil {
		return []byte(b.status.Failure.Output), nil
	}
	return nil, err
}
