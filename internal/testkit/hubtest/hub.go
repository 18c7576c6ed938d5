// Package hubtest starts a real hub for a test in one line, and plays browsers
// against it.
package hubtest

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandhub/sandhub/hubserver"
	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/query"
	"github.com/sandhub/sandhub/internal/query/worker"
	"github.com/sandhub/sandhub/internal/runner/memory"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// The secrets of every test hub.
const (
	Token    = "test-token"
	Key      = "test-key"
	AdminKey = "test-admin-key"
)

// Options shape a test hub. The zero value is a hub with nothing defined.
type Options struct {
	Config string // HCL

	// App serves each sandbox's app. By default it answers with the sandbox's id.
	App func(sandbox.Spec) http.Handler

	// Runner takes the place of the in-memory runner.
	Runner sandbox.Runner

	// Loopback puts the hub on a real port. Otherwise it is reached in memory,
	// at any address, which suits a synctest bubble.
	Loopback bool

	OIDCClientSecret string
}

// A Hub runs until its test ends.
type Hub struct {
	URL      string
	AdminURL string
	AdminKey string // for the next Restart
	API      *api.Client
	Memory   *memory.Runner // nil if Options.Runner was set
	DataDir  string

	t       testing.TB
	opts    Options
	network network
	stop    func()
	step    atomic.Int64 // of the wall clock
}

// Start starts a hub.
func Start(t testing.TB, opts Options) *Hub {
	t.Helper()
	if opts.App == nil {
		opts.App = func(spec sandbox.Spec) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(spec.ID)) })
		}
	}
	h := &Hub{t: t, DataDir: t.TempDir(), AdminKey: AdminKey, network: &pipes{}}
	if opts.Loopback {
		h.network = &loopback{}
	}
	if opts.Runner == nil {
		h.Memory = memory.New(opts.App)
		opts.Runner = h.Memory
		t.Cleanup(h.Memory.Close)
	}
	h.opts = opts
	h.Restart()
	h.API = &api.Client{Endpoint: h.URL, Token: Token, HTTPClient: &http.Client{Transport: h.transport()}}
	t.Cleanup(h.Stop)
	return h
}

// Stop stops the hub, and leaves its sandboxes running.
func (h *Hub) Stop() {
	if h.stop != nil {
		h.stop()
		h.stop = nil
	}
}

// StepClock sets the wall clock by which sandboxes' times are told, and lets no time pass.
func (h *Hub) StepClock(by time.Duration) { h.step.Add(int64(by)) }

// Kill stands in for SIGKILL. It cuts every connection, copies what the database
// has committed, and puts that copy in place of all that the hub goes on to write.
// The caller must first keep the hub from its runner. It needs the in-memory network.
func (h *Hub) Kill() {
	h.t.Helper()
	h.network.(*pipes).cut()
	file := filepath.Join(h.DataDir, "sandhub.db")
	db, err := sql.Open("sqlite", "file:"+file+"?mode=ro&_pragma=busy_timeout(5000)&_pragma=synchronous(OFF)")
	if err == nil {
		_, err = db.Exec(`VACUUM INTO ?`, file+".kept")
		err = errors.Join(err, db.Close())
	}
	h.Stop()
	if err = errors.Join(err, os.RemoveAll(file+"-wal"), os.RemoveAll(file+"-shm"), os.Rename(file+".kept", file)); err != nil {
		h.t.Fatal(err)
	}
}

// Restart runs a new hub on the same data, runner and address.
func (h *Hub) Restart() {
	h.t.Helper()
	h.Stop()
	cfg, err := config.Parse("test.hcl", []byte(h.opts.Config))
	if err != nil {
		h.t.Fatal(err)
	}
	if cfg.TLS != nil && cfg.TLS.CertFile == "" {
		h.t.Fatal("this hub would call a certificate authority: give it trusted_proxies or files")
	}
	if h.opts.Loopback {
		cfg.URL.Host, cfg.AdminURL.Host, cfg.AdminFollowsHost = "127.0.0.1:0", "admin.localhost:0", false
	}
	cfg.AdminListen = "" // the admin's origin is told apart by its host alone
	cfg.DataDir, cfg.Secrets = h.DataDir, config.Secrets{APIToken: Token, WorkshopKey: Key, AdminKey: h.AdminKey, OIDCClientSecret: h.opts.OIDCClientSecret}

	ctx, cancel := context.WithCancel(context.Background())
	ready, done := make(chan struct{}), make(chan error, 1)
	go func() {
		done <- hubserver.Run(ctx, hubserver.Options{
			Config: cfg, Listen: func(string) (net.Listener, error) { return h.network.listen() },
			Log:       slog.New(slog.NewTextHandler(h.t.Output(), &slog.HandlerOptions{Level: slog.LevelError})),
			NewRunner: func(string) (sandbox.Runner, error) { return h.opts.Runner, nil },
			NewEngine: func(settings query.Settings) (query.Engine, error) {
				return worker.NewPool("sandhub-sql", 1, settings, slog.Default()), nil
			},
			WallClock: func() time.Time { return time.Now().Add(time.Duration(h.step.Load())) },
			Ready:     func() { close(ready) },
		})
	}()
	h.stop = func() {
		cancel()
		if err := <-done; err != nil {
			h.t.Errorf("the hub stopped with: %v", err)
		}
	}
	select {
	case <-ready:
		h.URL, h.AdminURL = cfg.URL.String(), cfg.AdminURL.String()
	case err := <-done:
		h.stop = cancel
		h.t.Fatal(err)
	}
}

// transport speaks plain HTTP whatever the URL says, as a proxy that ends TLS
// in front of the hub does.
func (h *Hub) transport() *http.Transport {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return h.network.dial(ctx) }
	return &http.Transport{DialContext: dial, DialTLSContext: dial, DisableCompression: true, DisableKeepAlives: true}
}

// Sandboxes lists the hub's sandboxes through the API.
func (h *Hub) Sandboxes() []api.Sandbox {
	h.t.Helper()
	all, err := h.API.Sandboxes(h.t.Context())
	if err != nil {
		h.t.Fatal(err)
	}
	return all
}

// User returns a client with a new token for a user.
func (h *Hub) User(name string, groups ...string) *api.Client {
	h.t.Helper()
	issued, err := h.API.CreateToken(h.t.Context(), api.TokenSpec{User: name, Groups: groups})
	if err != nil {
		h.t.Fatal(err)
	}
	return &api.Client{Endpoint: h.URL, Token: issued.Secret, HTTPClient: h.API.HTTPClient}
}
