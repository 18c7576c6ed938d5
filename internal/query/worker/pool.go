package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/rpc"
	"os"
	"os/exec"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"

	"github.com/sandhub/sandhub/internal/query"
)

// A Pool is a [query.Engine] of long-lived workers, each started when it is first needed.
type Pool struct {
	program  string
	settings query.Settings
	log      *slog.Logger

	size      int
	idle      chan *process // nil stands for one that is yet to be started
	replacing sync.WaitGroup
}

type process struct {
	cmd    *exec.Cmd
	plugin *plugin.Client
	calls  *rpc.Client
}

// NewPool starts nothing yet.
func NewPool(program string, size int, settings query.Settings, log *slog.Logger) *Pool {
	p := &Pool{program: program, settings: settings, log: log, size: size, idle: make(chan *process, size)}
	for range size {
		p.idle <- nil
	}
	return p
}

func (p *Pool) start() (*process, error) {
	sockets, err := os.MkdirTemp("", "sandhub-sql-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(sockets) }()
	w := &process{cmd: exec.Command(p.program)}
	// The rest of the hub's environment holds its secrets.
	w.cmd.Env = []string{plugin.EnvUnixSocketDir + "=" + sockets, "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	w.plugin = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig: handshake, Plugins: plugin.PluginSet{pluginName: enginePlugin{}},
		Cmd: w.cmd, SkipHostEnv: true, Logger: hclog.NewNullLogger(),
	})
	var calls any
	protocol, err := w.plugin.Client()
	if err == nil {
		calls, err = protocol.Dispense(pluginName)
	}
	if err == nil {
		w.calls = calls.(*rpc.Client)
		err = w.calls.Call("Plugin.Open", p.settings, new(bool))
	}
	if err != nil {
		w.end()
		return nil, fmt.Errorf("the query worker %s cannot start: %w", p.program, err)
	}
	return w, nil
}

func (w *process) kill() {
	if w.cmd.Process != nil {
		_ = w.cmd.Process.Kill()
	}
}

func (w *process) end() {
	w.kill()
	w.plugin.Kill() // which waits for it
}

// Run implements [query.Engine]. A query that does not end by itself costs its worker.
func (p *Pool) Run(ctx context.Context, req query.Request, out io.Writer) (query.Summary, error) {
	var w *process
	select {
	case w = <-p.idle:
	case <-ctx.Done():
		return query.Summary{}, ctx.Err()
	}
	if w != nil && w.plugin.Exited() {
		w.end()
		w = nil
	}
	if w == nil {
		var err error
		if w, err = p.start(); err != nil {
			p.idle <- nil
			return query.Summary{}, err
		}
	}
	spared := context.AfterFunc(ctx, w.kill)
	last, lost, err := w.run(req, out)
	if spared() && last.Done && last.Failure == "" && (last.Refusal == nil || !last.Refusal.OutOfMemory) {
		p.idle <- w
		return last.Summary, err
	}
	w.end()
	p.replacing.Go(func() {
		next, _ := p.start() // if that fails, the next query tells why
		p.idle <- next
	})
	switch state := w.cmd.ProcessState; {
	case ctx.Err() != nil:
		err = ctx.Err()
	case lost && state.ExitCode() == outOfMemoryStatus:
		err = query.OutOfMemory(p.settings.MemoryBytes)
	case lost:
		err = fmt.Errorf("the query's worker ended (%s), and has been replaced", state)
	}
	p.log.Info("a query worker is replaced", "why", err)
	return last.Summary, err
}

// run also reports whether the worker went away.
func (w *process) run(req query.Request, out io.Writer) (last Chunk, lost bool, err error) {
	for err = w.calls.Call("Plugin.Begin", req, &last); err == nil; err = w.calls.Call("Plugin.Next", true, &last) {
		switch {
		case last.Refusal != nil:
			return last, false, last.Refusal
		case last.Failure != "":
			return last, false, errors.New(last.Failure)
		case last.Done:
			return last, false, nil
		}
		if _, err := out.Write(last.Data); err != nil {
			return last, false, err
		}
		last = Chunk{Data: last.Data[:0]}
	}
	return last, true, err
}

// Close implements [query.Engine]. No Run may be under way.
func (p *Pool) Close() {
	p.replacing.Wait()
	for range p.size {
		if w := <-p.idle; w != nil {
			w.end()
		}
	}
}
