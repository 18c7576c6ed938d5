package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/nomad/api"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
)

func newNomadClient(cfg config.Node) (*api.Client, error) {
	settings := api.DefaultConfig()
	settings.Address = cmp.Or(cfg.NomadAddress, settings.Address)
	nomad, err := api.NewClient(settings)
	if err != nil {
		return nil, fmt.Errorf("setting up the Nomad client: %w", err)
	}
	return nomad, nil
}

// joinNomad returns early if ctx ends.
func (s *server) joinNomad(ctx context.Context, nomad *api.Client, cfg config.Node, background *sync.WaitGroup) {
	persist(ctx, s.log, "waiting for Nomad", func(context.Context) (err error) {
		s.nodeID, err = localNodeID(nomad)
		return err
	})
	background.Go(func() {
		persist(ctx, s.log, "marking the node as fit", func(ctx context.Context) error { return markFit(ctx, nomad, s.nodeID, cfg) })
	})
}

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
