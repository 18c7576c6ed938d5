// Package worker runs a [query.Engine] in processes of its own, behind go-plugin.
package worker

import (
	"net/rpc"

	"github.com/hashicorp/go-plugin"

	"github.com/sandhub/sandhub/internal/query"
)

var handshake = plugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "SANDHUB_SQL", MagicCookieValue: "worker"}

const (
	pluginName = "engine"

	// outOfMemoryStatus is how a worker exits that has grown past its limit.
	outOfMemoryStatus = 12
)

// A Chunk is the next part of a result. The hub asks for each, so none pile up in it.
type Chunk struct {
	Data []byte

	Done    bool
	Summary query.Summary
	Refusal *query.Refusal
	Failure string
}

type enginePlugin struct{ server *server }

func (p enginePlugin) Server(*plugin.MuxBroker) (any, error) { return p.server, nil }

func (enginePlugin) Client(_ *plugin.MuxBroker, client *rpc.Client) (any, error) { return client, nil }
