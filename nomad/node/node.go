// Package node forwards to the node agent, which serves the Docker runner too.
package node

import (
	"context"
	"log/slog"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/agent"
)

// Run serves the hub, on a Nomad client, until ctx ends.
func Run(ctx context.Context, cfg config.Node, log *slog.Logger) error {
	return agent.Run(ctx, &config.Config{Node: &cfg}, log)
}

// Undo removes the networks and the firewall that Run leaves in place.
func Undo(ctx context.Context) error { return agent.Undo(ctx) }
