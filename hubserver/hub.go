// Package hubserver builds the hub from its parts. Programs that want to talk
// to a hub use package api.
package hubserver

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/catalog"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/gateway"
	"github.com/sandhub/sandhub/hubserver/internal/seat"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/hubserver/internal/tokenapi"
	"github.com/sandhub/sandhub/hubserver/internal/web"
	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// Options are what a hub runs on.
type Options struct {
	Config   *config.Config
	Listener net.Listener
	Log      *slog.Logger

	// NewRunner makes the runner, once the hub has read its own id.
	NewRunner func(hubID string) (sandbox.Runner, error)

	// Ready, if set, is called when the hub begins to serve.
	Ready func()

	// Disposable deletes every seat on the way out. Otherwise sandboxes keep
	// running, for the next hub to adopt.
	Disposable bool
}

// shutdownGrace is how long requests under way get to finish.
const shutdownGrace = 2 * time.Second

// Run serves a hub until ctx ends.
func Run(ctx context.Context, opts Options) (err error) {
	defer func() { _ = opts.Listener.Close() }()
	cfg := opts.Config
	db, err := store.Open(cfg.DataDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	definitions, err := catalog.Open(cfg, db)
	if err != nil {
		return err
	}
	runner, err := opts.NewRunner(db.HubID)
	if err != nil {
		return err
	}
	sandboxes, err := fleet.Open(fleet.Options{Runner: runner, Store: db, Log: opts.Log, Config: cfg, Catalog: definitions})
	if err != nil {
		return err
	}
	defer sandboxes.Close()
	seats, err := seat.Open(definitions, sandboxes, db)
	if err != nil {
		return err
	}

	definitions.OnChange = func() {
		if err := seats.Follow(); err != nil {
			opts.Log.Error("could not apply a change to the seats", "error", err)
		}
		sandboxes.Reconsider()
	}

	var background sync.WaitGroup
	defer background.Wait()
	running, stop := context.WithCancel(context.Background())
	defer stop()
	background.Go(func() { runner.ServeGateway(running, gateway.New(sandboxes)) })

	mux := http.NewServeMux()
	(&tokenapi.API{Token: cfg.Secrets.APIToken, Catalog: definitions, Fleet: sandboxes, Seats: seats, Store: db, Log: opts.Log}).Mount(mux)
	site := web.New(web.Options{URL: cfg.URL, Catalog: definitions, Seats: seats, Log: opts.Log, Isolated: cfg.Nomad != nil}, mux)

	warn(cfg, opts.Log)
	if opts.Ready != nil {
		opts.Ready()
	}
	err = serve(ctx, opts.Listener, site, opts.Log)
	if opts.Disposable {
		for _, s := range seats.List() {
			err = errors.Join(err, s.Delete("The hub was stopped."))
		}
		sandboxes.AwaitStops(30 * time.Second)
	}
	return err
}

func warn(cfg *config.Config, log *slog.Logger) {
	if cfg.Secrets.APIToken == "" {
		log.Warn("SANDHUB_API_TOKEN is not set, so the API refuses every call")
	}
	if cfg.Nomad == nil {
		log.Warn("the process runner isolates nothing: whoever has a workshop's key can run programs as this user")
	} else if cfg.Nomad.AllowSharedKernel {
		log.Warn("allow_shared_kernel is on: sandboxes under runc share the host's kernel")
	}
}

func serve(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler:           handler,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
