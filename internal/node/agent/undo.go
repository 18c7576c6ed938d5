package agent

import (
	"context"
	"fmt"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/node/firewall"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
)

// Undo takes away the networks and the firewall that a stopped agent has left.
// Docker refuses the first while a sandbox runs, so none is ever left open.
func Undo(ctx context.Context) error {
	docker, err := client.New(client.FromEnv)
	if err != nil {
		return err
	}
	defer docker.Close()
	for _, name := range []string{nodeapi.Network, nodeapi.RoutedNetwork} {
		if _, err := docker.NetworkRemove(ctx, name, client.NetworkRemoveOptions{}); err != nil && !errdefs.IsNotFound(err) {
			return fmt.Errorf("removing the network %s: %w", name, err)
		}
	}
	return firewall.Remove()
}
