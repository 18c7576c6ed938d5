package hubserver

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandhub/sandhub/hubserver/internal/auth"
	"github.com/sandhub/sandhub/hubserver/internal/budget"
	"github.com/sandhub/sandhub/hubserver/internal/certs"
	"github.com/sandhub/sandhub/hubserver/internal/drain"
	"github.com/sandhub/sandhub/internal/config"
)

// A stopping hub goes on serving while the requests that it had begun finish. It then
// accepts no more, and those that came meanwhile get a shorter time, since everybody waits.
const (
	earlyPatience = 15 * time.Second
	latePatience  = 5 * time.Second
)

// listeners are opened before anything else, so that a hub which cannot have its
// addresses changes nothing. Only main is never nil.
type listeners struct{ main, admin, plain net.Listener }

func listen(opts Options) (l listeners, err error) {
	for _, wanted := range opts.Config.Listeners() {
		listener, failure := opts.Listen(*wanted.Address)
		if failure != nil {
			setting := wanted.Key
			if setting == config.AdminListenKey {
				setting = "admin_url or " + setting
			}
			err = errors.Join(err, fmt.Errorf("%w. Stop what uses that address, or set %s to another", failure, setting))
			continue
		}
		switch wanted.Key {
		case config.ListenKey:
			l.main = listener
			opts.Config.Bound(listener.Addr())
		case config.AdminListenKey:
			l.admin = listener
		case config.HTTPListenKey:
			l.plain = listener
		}
	}
	return l, err
}

func (l listeners) close() {
	for _, listener := range []net.Listener{l.main, l.admin, l.plain} {
		if listener != nil {
			_ = listener.Close()
		}
	}
}

func (l listeners) serve(ctx context.Context, opts Options, lobby *budget.Lobby, site, admin http.Handler) error {
	cfg := opts.Config
	accepting, ctx := errgroup.WithContext(ctx)
	var source certs.Source
	if cfg.TLS != nil {
		var err error
		if source, err = certs.Open(ctx, cfg, opts.Log); err != nil {
			return err
		}
	}
	connections := drain.New()
	var servers []*http.Server
	start := func(listener net.Listener, secure *tls.Config, handler http.Handler) {
		listener, handler = lobby.Listen(listener), lobby.Receive(cfg.TrustedProxies, handler)
		if secure != nil {
			listener = tls.NewListener(listener, secure)
		}
		server := newServer(handler, opts.Log)
		connections.Follow(server)
		servers = append(servers, server)
		accepting.Go(func() error {
			if err := server.Serve(listener); !errors.Is(err, net.ErrClosed) {
				return err
			}
			return nil
		})
	}
	start(l.main, source.Config, byOrigin(cfg, site, admin))
	if l.admin != nil {
		start(l.admin, source.Config, auth.BehindProxies(cfg.TrustedProxies, admin))
	}
	if l.plain != nil {
		start(l.plain, nil, source.Challenges(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "https://"+cfg.URL.Host+r.URL.RequestURI(), http.StatusFound)
		})))
	}
	opts.Ready()

	<-ctx.Done()
	if !opts.Disposable {
		connections.Finish(earlyPatience)
	}
	l.close()
	err := accepting.Wait()
	connections.Finish(latePatience)
	for _, server := range servers {
		_ = server.Close()
	}
	return err
}

// byOrigin never serves a sandbox under the admin's host, even with no admins:
// a service worker planted there would outlast a change of the config.
//
// Only the Host header leads to the admin's pages. A sandbox's script can write
// X-Forwarded-Host, which many proxies pass on, and would then have those pages
// on its own origin, with the admin's cookie.
func byOrigin(cfg *config.Config, site, admin http.Handler) http.Handler {
	if !cfg.HasAdmins() {
		admin = http.NotFoundHandler()
	}
	adminPort := ":" + cfg.AdminURL.Port()
	split := func(atAdminHost, elsewhere http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.EqualFold(r.Host, cfg.AdminURL.Host) || (cfg.AdminFollowsHost && strings.HasSuffix(r.Host, adminPort)) {
				atAdminHost.ServeHTTP(w, r)
			} else {
				elsewhere.ServeHTTP(w, r)
			}
		})
	}
	misdirected := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "X-Forwarded-Host does not lead to the admin's pages. Have the proxy keep the Host header, or send them to admin_listen.",
			http.StatusMisdirectedRequest)
	})
	return split(auth.BehindProxies(cfg.TrustedProxies, admin), auth.BehindProxies(cfg.TrustedProxies, split(misdirected, site)))
}

func newServer(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler:           handler,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ConnContext:       budget.ConnContext,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       auth.ReadTimeout,
		WriteTimeout:      auth.WriteTimeout,
		HTTP2:             &http.HTTP2Config{WriteByteTimeout: auth.WriteTimeout, MaxReadFrameSize: 16 << 10},
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
}
