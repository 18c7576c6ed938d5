// Package agent runs as root on each machine that has sandboxes. It makes the sandbox network,
// keeps it closed, and is the hub's only way into a sandbox. For the Docker runner it also starts them.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/firewall"
)

// Run serves the hub until ctx ends. It waits for Docker, and for Nomad unless the file
// has runner "docker". It leaves the firewall in place when it returns, and the sandboxes
// too unless the machine is going down.
func Run(ctx context.Context, file *config.Config, log *slog.Logger) error {
	cfg := *file.Node
	subnet, err := netip.ParsePrefix(cfg.Subnet)
	if err != nil {
		return fmt.Errorf("node: subnet: %w", err)
	}
	closed := []netip.Prefix{subnet}
	for _, text := range cfg.NeverReach {
		network, err := netip.ParsePrefix(text)
		if err != nil {
			return fmt.Errorf("node: never_reach: %w", err)
		}
		closed = append(closed, network)
	}
	docker, err := client.New(client.FromEnv)
	if err != nil {
		return fmt.Errorf("DOCKER_HOST: %w", err)
	}
	defer docker.Close()
	if err := checkCapabilities(); err != nil {
		return explainPermission(err)
	}
	listener, err := listenForHub(ctx, cfg)
	if err != nil {
		return explainPermission(err)
	}
	defer listener.Close()
	// First, so that a second agent stops before it touches the firewall.
	services, err := listenForSandboxes(ctx, firewall.Gateway(subnet))
	if err != nil {
		return explainPermission(err)
	}
	defer services.close()
	rules, err := firewall.Open(subnet)
	if err != nil {
		return explainPermission(err)
	}
	defer rules.Close()
	if err := installInner(); err != nil {
		log.Warn("new sandboxes may lack the inner agent, and with it lasting terminals, ports and files", "error", err)
	}

	asked := ctx // to stop; the agent works on until it has left
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel(nil)

	guard := newGuard(rules, closed, log)
	s := &server{
		docker: docker, subnet: subnet, log: log, images: newImages(docker), containers: newContainers(docker, guard, log),
		guard: guard, hubs: newHubs(ctx, log), surveys: &surveys{}, inCharge: make(chan struct{}),
	}
	defer s.surveys.close()
	join := s.joinDocker
	if settings, onDocker := file.Runner.(*config.Docker); onDocker {
		s.launcher = newLauncher(ctx, s, settings, cfg.Spot)
	} else {
		nomad, err := newNomadClient(cfg)
		if err != nil {
			return err
		}
		defer nomad.Close()
		join = func(ctx context.Context) { s.joinNomad(ctx, nomad, cfg, &background) }
	}
	defer context.AfterFunc(asked, func() {
		if s.launcher != nil {
			s.launcher.finishLaunches()
		}
		s.leave(ctx)
		cancel(nil)
	})()

	web := &http.Server{Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = web.Close() })
	go func() { cancel(fmt.Errorf("%w the hub: %w", errServing, web.Serve(listener))) }()
	s.takeCharge(ctx, &background)
	go func() {
		err := services.serve(guard, s.hubs, &resolver{servers: cfg.DNSServers, guard: guard, hubs: s.hubs, surveys: s.surveys})
		cancel(fmt.Errorf("%w sandboxes: %w", errServing, err))
	}()
	if join(ctx); ctx.Err() == nil {
		close(s.inCharge)
		log.Info("the node agent is ready", "socket", cfg.Socket, "subnet", subnet)
	}
	<-ctx.Done()
	if err := context.Cause(ctx); errors.Is(err, errServing) {
		return err
	}
	return nil
}

var errServing = errors.New("serving")

// takeCharge finds the running sandboxes before it replaces the firewall, so
// that they keep their connections. It returns early if ctx ends.
func (s *server) takeCharge(ctx context.Context, background *sync.WaitGroup) {
	persist(ctx, s.log, "waiting for Docker", func(ctx context.Context) error { return explainDocker(s.docker, s.ensureNetworks(ctx)) })
	persist(ctx, s.log, "listing Docker's networks", s.closeOtherNetworks)
	background.Go(func() { persist(ctx, s.log, "following Docker's events", s.containers.follow) })
	select {
	case <-s.containers.listed:
	case <-ctx.Done():
	}
	s.containers.awaitInspections()
	persist(ctx, s.log, "loading the firewall", s.guard.apply)
	background.Go(func() { s.guard.enforce(ctx) })
	background.Go(func() { persist(ctx, s.log, "keeping disk limits in force", s.keepQuotas) })
	background.Go(func() { s.pruneEnvironments(ctx) })
	background.Go(func() { s.pruneImages(ctx) })
	background.Go(func() { persist(ctx, s.log, "watching the firewall", s.guard.watch) })
	background.Go(func() { persist(ctx, s.log, "following Docker's networks", s.followNetworks) })
}

// persist calls try until it succeeds or ctx ends, and logs each new failure once.
func persist(ctx context.Context, log *slog.Logger, doing string, try func(context.Context) error) {
	var logged string
	for ctx.Err() == nil {
		err := try(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		if err.Error() != logged {
			logged = err.Error()
			log.Warn(doing, "error", err)
		}
		_ = pause(ctx, 500*time.Millisecond)
	}
}
