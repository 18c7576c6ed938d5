// Package hubserver builds the hub from its parts. Programs that want to talk
// to a hub use package api.
package hubserver

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sandhub/sandhub/hubserver/internal/admin"
	"github.com/sandhub/sandhub/hubserver/internal/audit"
	"github.com/sandhub/sandhub/hubserver/internal/auth"
	"github.com/sandhub/sandhub/hubserver/internal/budget"
	"github.com/sandhub/sandhub/hubserver/internal/catalog"
	"github.com/sandhub/sandhub/hubserver/internal/compute"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/gateway"
	"github.com/sandhub/sandhub/hubserver/internal/pages"
	"github.com/sandhub/sandhub/hubserver/internal/seat"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/hubserver/internal/token"
	"github.com/sandhub/sandhub/hubserver/internal/tokenapi"
	"github.com/sandhub/sandhub/hubserver/internal/usage"
	"github.com/sandhub/sandhub/hubserver/internal/web"
	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/query"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// Options are what a hub runs on.
type Options struct {
	Config *config.Config
	Log    *slog.Logger

	// Listen opens one of the config's addresses.
	Listen func(address string) (net.Listener, error)

	// NewRunner makes the runner, once the hub has read its own id.
	NewRunner func(hubID string) (sandbox.Runner, error)

	// NewEngine makes what runs SQL, if there is a warehouse.
	NewEngine func(query.Settings) (query.Engine, error)

	// Ready is called when the hub begins to serve.
	Ready func()

	// WallClock stands in for time.Now, in tests of a clock that is set.
	WallClock func() time.Time

	// Disposable stops every sandbox on the way out. Otherwise they keep running,
	// for the next hub to adopt.
	Disposable bool
}

// Run serves a hub until ctx ends.
func Run(ctx context.Context, opts Options) (err error) {
	cfg, log := opts.Config, opts.Log
	doors, err := listen(opts)
	defer doors.close()
	if err != nil {
		return err
	}
	db, err := store.Open(cfg.DataDir, log)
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
	sql, broker, err := openData(opts, db)
	if err != nil {
		return err
	}
	defer sql.Close()
	metrics := prometheus.NewRegistry()
	if opts.WallClock == nil {
		opts.WallClock = time.Now
	}
	sandboxes, err := fleet.Open(fleet.Options{
		Runner: runner, Store: db, Log: log, Config: cfg, Catalog: definitions, Metrics: metrics, Broker: broker, WallClock: opts.WallClock,
	})
	if err != nil {
		return err
	}
	defer sandboxes.Close()
	if opts.Disposable {
		defer sandboxes.Dismantle(30 * time.Second)
	}
	seats, err := seat.Open(definitions, sandboxes, db)
	if err != nil {
		return err
	}
	definitions.OnChange = func() {
		if err := seats.Follow(); err != nil {
			log.Error("could not apply a change to the seats", "error", err)
		}
		sandboxes.Follow()
	}
	definitions.OnChange() // the file may have been edited since the last hub

	tokens, err := token.Open(db)
	if err != nil {
		return err
	}
	changes := audit.Log{Store: db, Log: log}
	notebooks, err := compute.Open(compute.Options{Config: cfg, Catalog: definitions, Fleet: sandboxes, Store: db, Audit: changes, Log: log})
	if err != nil {
		return err
	}
	defer notebooks.Close()

	var background sync.WaitGroup
	defer background.Wait()
	running, stop := context.WithCancel(context.Background())
	defer stop()
	codes := auth.NewTickets(2 * time.Minute)
	background.Go(func() { runner.ServeGateway(running, gateway.New(sandboxes, notebooks, sql, codes)) })
	background.Go(func() { seats.Sweep(running, log) })
	background.Go(func() { keepPruning(running, opts, db) })
	ledger := usage.New(db, cfg.SpendLimit, metrics, log)
	background.Go(func() { ledger.Watch(running) })
	background.Go(func() {
		if caveat := sandboxes.Caveat(); caveat != "" {
			log.Warn(caveat)
		}
	})

	accounts := new(budget.Budget)
	shown := pages.New(cfg.URL.Path, log)
	tokenAPI := &tokenapi.API{
		Token: cfg.Secrets.APIToken, Catalog: definitions, Fleet: sandboxes, Seats: seats, Store: db, Audit: changes, Metrics: metrics, Log: log,
		Compute: notebooks, Queries: sql, Tokens: tokens, Ledger: ledger, Budget: accounts,
	}
	site := web.New(web.Options{
		Config: cfg, Catalog: definitions, Seats: seats, Pages: shown, Signer: db.Secret, Codes: codes,
		API: tokenAPI.Handler(cfg.URL.Path), Budget: accounts, Metrics: metrics, Log: log,
	})
	panel := admin.New(admin.Options{
		Config: cfg, Catalog: definitions, Fleet: sandboxes, Seats: seats, Store: db, Pages: shown, Audit: changes, Log: log,
		Compute: notebooks, Ledger: ledger, VisitURL: site.VisitURL, JoinURL: site.PublicURL,
	})
	defer panel.Close()

	for _, warning := range cfg.Warnings() {
		log.Warn(warning)
	}
	evictions := promauto.With(metrics).NewCounter(prometheus.CounterOpts{
		Name: "sandhub_evicted_connections_total", Help: "Idle or unidentified connections that were closed to make room.",
	})
	return doors.serve(ctx, opts, budget.NewLobby(evictions.Inc), site, panel)
}

// Backup copies the database of a hub, which may be running, to a new file.
func Backup(cfg *config.Config, file string) error { return store.Backup(cfg.DataDir, file) }

// Restore makes a backup the database of a hub that has none.
func Restore(cfg *config.Config, file string) error { return store.Restore(file, cfg.DataDir) }
