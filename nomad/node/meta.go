package node

import (
	"context"
	"errors"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/nomad/internal/agent"
)

func localNodeID(nomad *api.Client) (string, error) {
	self, err := nomad.Agent().Self()
	if err != nil {
		return "", err
	}
	id := self.Stats["client"]["node_id"]
	if id == "" {
		return "", errors.New("that Nomad agent is no client: set nomad_address to the client on this machine")
	}
	return id, nil
}

// markFit publishes the node meta that jobs are constrained on. Nomad keeps it
// across restarts, and it is not withdrawn when the agent stops: the hub asks
// the agent before each start, and the wrapper asks the kernel.
func markFit(ctx context.Context, nomad *api.Client, nodeID string, cfg config.Node) error {
	_, err := nomad.Nodes().Meta().Apply(&api.NodeMetaApplyRequest{
		NodeID: nodeID,
		Meta:   map[string]*string{agent.MetaFit: new("true"), agent.MetaSocket: &cfg.Socket},
	}, new(api.QueryOptions).WithContext(ctx))
	return err
}
