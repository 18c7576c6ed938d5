package node

import (
	"context"
	"net"

	"github.com/sandhub/sandhub/internal/config"
)

// listenForHub accepts connections from the hub, and from nobody else.
func listenForHub(ctx context.Context, cfg config.Node) (net.Listener, error) {
	return listen(ctx, cfg.Socket, cfg.SocketGroup)
}
