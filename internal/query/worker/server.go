package worker

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"

	"github.com/sandhub/sandhub/internal/query"
)

// Serve is a worker's whole life. It runs one query at a time, and is cancelled by being killed.
func Serve(open func(query.Settings) (query.Engine, error)) {
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: handshake, Logger: hclog.NewNullLogger(),
		Plugins: plugin.PluginSet{pluginName: enginePlugin{&server{open: open, chunks: make(chan Chunk, 1)}}},
	})
}

type server struct {
	open   func(query.Settings) (query.Engine, error)
	engine query.Engine
	chunks chan Chunk
	busy   atomic.Bool
}

// Open is called first, and once.
func (s *server) Open(settings query.Settings, _ *bool) (err error) {
	go s.watch(os.Getppid(), memoryGauge(), settings.MemoryBytes)
	s.engine, err = s.open(settings)
	return err
}

// Begin starts a query, and answers with its first chunk.
func (s *server) Begin(req query.Request, first *Chunk) error {
	go func() {
		s.busy.Store(true)
		summary, err := s.engine.Run(context.Background(), req, s)
		s.busy.Store(false)
		last := Chunk{Done: true, Summary: summary}
		if refusal, ok := errors.AsType[*query.Refusal](err); ok {
			last.Refusal = refusal
		} else if err != nil {
			last.Failure = err.Error()
		}
		s.chunks <- last
	}()
	return s.Next(true, first)
}

// Next waits for a chunk.
func (s *server) Next(_ bool, next *Chunk) error {
	*next = <-s.chunks
	return nil
}

// Write passes on even one huge row in parts.
func (s *server) Write(p []byte) (int, error) {
	const most = 1 << 20
	for rest := p; len(rest) > 0; {
		size := min(len(rest), most)
		if end := bytes.LastIndex(rest[:size], []byte(",\n[")); size < len(rest) && end > 0 {
			size = end // after a whole row of JSON, if there is one
		}
		s.chunks <- Chunk{Data: bytes.Clone(rest[:size])}
		rest = rest[size:]
	}
	return len(p), nil
}

// watch ends a worker whose hub has gone, or that has outgrown DuckDB's own limit,
// which does not count everything.
func (s *server) watch(hub int, used func() int64, limit int64) {
	for os.Getppid() == hub {
		if s.busy.Load() && used() > limit*3/2+200<<20 {
			os.Exit(outOfMemoryStatus)
		}
		time.Sleep(25 * time.Millisecond)
	}
	os.Exit(0)
}

// memoryGauge must be made before the worker is confined. On Linux, getrusage will
// not do: its peak starts at the hub's, and outlasts the query that caused it.
func memoryGauge() func() int64 {
	statm, err := os.Open("/proc/self/statm")
	if err != nil { // macOS, which counts in bytes
		return func() int64 {
			var used syscall.Rusage
			_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used)
			return used.Maxrss
		}
	}
	return func() int64 {
		var mapped, resident int64
		_, _ = fmt.Fscan(bufio.NewReader(io.NewSectionReader(statm, 0, 256)), &mapped, &resident)
		return resident * int64(os.Getpagesize())
	}
}
