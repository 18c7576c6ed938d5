package agent

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
)

func localNodeID(nomad *api.Client) (string, error) {
	self, err := nomad.Agent().Self()
	if err != nil {
		return "", explainDenial(err)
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
	meta := map[string]*string{
		nodeapi.MetaFit: new("true"), nodeapi.MetaSpot: new(strconv.FormatBool(cfg.Spot)),
		nodeapi.MetaSocket: &cfg.Socket, nodeapi.MetaAddress: &cfg.Advertise,
	}
	_, err := nomad.Nodes().Meta().Apply(&api.NodeMetaApplyRequest{NodeID: nodeID, Meta: meta}, new(api.QueryOptions).WithContext(ctx))
	return explainDenial(err)
}

// explainDenial goes by the text, since Nomad's client does not always keep the error's type.
func explainDenial(err error) error {
	if err != nil && strings.Contains(err.Error(), "response code: 403") {
		return fmt.Errorf("Nomad denied the agent's token: set NOMAD_TOKEN to one with the policy nomad/acl/node.hcl: %w", err)
	}
	return err
}
