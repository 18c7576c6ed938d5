// Package node is the agent that runs as root on each Nomad client. It makes the
// sandbox network, keeps it closed, and is the hub's only way into a sandbox.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/nomad/internal/firewall"
)

// Run serves the hub until ctx ends. It waits for Docker and Nomad if they are
// not up, and leaves the firewall and the sandboxes in place when it returns.
func Run(ctx context.Context, cfg config.Node, log *slog.Logger) error {
	subnet, err := netip.ParsePrefix(cfg.Subnet)
	if err != nil {
		return fmt.Errorf("node: subnet: %w", err)
	}
	if err := firewall.Load(); err != nil {
		return err
	}
	docker, err := client.New(client.FromEnv)
	if err != nil {
		return fmt.Errorf("DOCKER_HOST: %w", err)
	}
	defer docker.Close()
	nomadConfig := api.DefaultConfig()
	if cfg.NomadAddress != "" {
		nomadConfig.Address = cfg.NomadAddress
	}
	nomad, err := api.NewClient(nomadConfig)
	if err != nil {
		return fmt.Errorf("setting up the Nomad client: %w", err)
	}
	defer nomad.Close()
	listener, err := listenForHub(ctx, cfg)
	if err != nil {
		return err
	}
	defer listener.Close()

	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()

	s := &server{docker: docker, subnet: subnet, log: log, images: newImages(docker), containers: newContainers(docker, log)}
	persist(ctx, log, "waiting for Docker", s.closeNetwork)
	persist(ctx, log, "waiting for Nomad", func(context.Context) (err error) {
		s.nodeID, err = localNodeID(nomad)
		return err
	})
	background.Go(func() { persist(ctx, log, "following Docker's events", s.containers.follow) })
	select {
	case <-s.containers.listed:
	case <-ctx.Done():
		return nil
	}
	background.Go(func() {
		persist(ctx, log, "marking the node as fit", func(ctx context.Context) error {
			return markFit(ctx, nomad, s.nodeID, cfg)
		})
	})

	log.Info("the node agent is ready", "socket", cfg.Socket, "subnet", subnet)
	web := &http.Server{Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = web.Close() })
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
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
