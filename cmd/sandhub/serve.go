package main

import (
	"net"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/cmd/sandhub/internal/sockets"
	"github.com/sandhub/sandhub/hubserver"
	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/query"
	"github.com/sandhub/sandhub/internal/runner/docker"
	"github.com/sandhub/sandhub/internal/runner/process"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/nomad"
)

func serveCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "serve --config FILE",
		Short: "Run the hub",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			held := sockets.Inherit()
			defer func() {
				if err != nil {
					held.Abandon()
				}
			}()
			cfg, err := config.Load(path)
			if err != nil {
				return err
			}
			if err := held.Assign(cfg); err != nil {
				return err
			}
			opts, err := hubOptions(cfg)
			if err != nil {
				return err
			}
			opts.Listen = held.Listen
			opts.Ready = func() {
				sockets.Ready()
				opts.Log.Info("the hub is up", "listen", cfg.Listen, "url", cfg.URL, "version", version)
			}
			return hubserver.Run(cmd.Context(), opts)
		},
	}
	cmd.Flags().StringVar(&path, "config", "", "the HCL file")
	_ = cmd.MarkFlagRequired("config")
	return cmd
}

func hubOptions(cfg *config.Config) (hubserver.Options, error) {
	opts := hubserver.Options{Config: cfg, Log: newLogger(cfg)}
	opts.NewRunner = func(hubID string) (sandbox.Runner, error) {
		switch settings := cfg.Runner.(type) {
		case *config.Nomad:
			return nomad.New(hubID, *settings, opts.Log)
		case *config.Docker:
			return docker.New(hubID, *settings, cfg.Node.Socket, opts.Log)
		default:
			return process.New(filepath.Join(cfg.DataDir, "sandboxes"), opts.Log)
		}
	}
	opts.NewEngine = func(settings query.Settings) (query.Engine, error) { return newEngine(cfg, settings, opts.Log) }
	opts.Listen = func(address string) (net.Listener, error) { return net.Listen("tcp", address) }
	return opts, cfg.CheckListener()
}
