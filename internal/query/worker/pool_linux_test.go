package worker

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/query"
)

// The test's program is its own worker.
func TestMain(m *testing.M) {
	if os.Getenv(handshake.MagicCookieKey) != "" {
		Serve(func(query.Settings) (query.Engine, error) { return standIn{}, nil })
		return
	}
	m.Run()
}

func fill(size int) ([]byte, error) {
	return syscall.Mmap(-1, 0, size, syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE|syscall.MAP_POPULATE)
}

type standIn struct{}

func (standIn) Run(_ context.Context, req query.Request, _ io.Writer) (_ query.Summary, err error) {
	if req.SQL == "greedy" {
		_, err = fill(220 << 20)
		time.Sleep(10 * time.Second)
	}
	time.Sleep(100 * time.Millisecond) // for the worker to look at its memory
	return query.Summary{}, err
}

func (standIn) Close() {}

func TestAWorkerAnswersForItsOwnMemoryAndNotTheHubs(t *testing.T) {
	ballast, err := fill(220 << 20)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Munmap(ballast) }()
	pool := NewPool(os.Args[0], 1, query.Settings{MemoryBytes: 1 << 20}, slog.New(slog.DiscardHandler))
	defer pool.Close()
	if _, err := pool.Run(t.Context(), query.Request{}, io.Discard); err != nil {
		t.Errorf("a modest query got %v", err)
	}
	_, err = pool.Run(t.Context(), query.Request{SQL: "greedy"}, io.Discard)
	if refusal, ok := errors.AsType[*query.Refusal](err); !ok || !refusal.OutOfMemory {
		t.Errorf("a greedy query got %v", err)
	}
}
