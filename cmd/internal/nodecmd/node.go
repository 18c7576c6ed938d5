// Package nodecmd has the commands of a node, which sandhub and sandhub-node both offer.
package nodecmd

import (
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/agent"
)

// Agent is the command "node".
func Agent() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "node --config FILE",
		Short: "Run the node agent, as root beside Docker",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Load(file)
			if err != nil {
				return err
			}
			if cfg.Node == nil {
				return fmt.Errorf("%s has no node block; add the line: node {}", file)
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return agent.Run(ctx, cfg, slog.Default())
		},
	}
	cmd.Flags().StringVar(&file, "config", "", "the HCL `file` that has the node block")
	cobra.CheckErr(cmd.MarkFlagRequired("config"))
	cmd.AddCommand(&cobra.Command{
		Use:   "undo",
		Short: "Remove the networks and the firewall that a stopped agent has left, once no sandbox runs",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return agent.Undo(cmd.Context()) },
	})
	return cmd
}
