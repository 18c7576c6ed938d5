package node

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/nomad/internal/agent"
	"github.com/sandhub/sandhub/nomad/internal/firewall"
)

const (
	bridgeNameOption = "com.docker.network.bridge.name"
	peersOption      = "com.docker.network.bridge.enable_icc"
)

// closeNetwork makes sure of the firewall and the sandbox network. It runs before
// every start too, since `nft flush ruleset` and `docker network prune` undo them.
func (s *server) closeNetwork(ctx context.Context) error {
	if firewall.Check() != nil {
		s.log.Warn("the firewall was removed; loading it again")
		if err := firewall.Load(); err != nil {
			return err
		}
	}
	found, err := s.docker.NetworkInspect(ctx, agent.Network, client.NetworkInspectOptions{})
	if errdefs.IsNotFound(err) {
		return s.createNetwork(ctx)
	}
	if err != nil {
		return err
	}
	if !isClosed(found.Network.Network, s.subnet) {
		return fmt.Errorf("the Docker network %[1]q is not the closed network on %[2]s that sandboxes need: "+
			"end its containers and run `docker network rm %[1]s`", agent.Network, s.subnet)
	}
	return nil
}

func (s *server) createNetwork(ctx context.Context) error {
	// Docker before 25 can make two networks of one name.
	s.creatingNetwork.Lock()
	defer s.creatingNetwork.Unlock()
	if _, err := s.docker.NetworkInspect(ctx, agent.Network, client.NetworkInspectOptions{}); !errdefs.IsNotFound(err) {
		return err
	}
	_, err := s.docker.NetworkCreate(ctx, agent.Network, client.NetworkCreateOptions{
		Driver:     "bridge",
		Internal:   true,
		EnableIPv6: new(false),
		IPAM:       &network.IPAM{Config: []network.IPAMConfig{{Subnet: s.subnet, Gateway: s.subnet.Addr().Next()}}},
		Options:    map[string]string{bridgeNameOption: firewall.Bridge, peersOption: "false"},
	})
	if err != nil {
		return fmt.Errorf("making the sandbox network on %s (if that range is in use, set another subnet in the node block): %w", s.subnet, err)
	}
	return nil
}

func isClosed(n network.Network, subnet netip.Prefix) bool {
	return n.Driver == "bridge" && n.Internal && !n.EnableIPv6 &&
		n.Options[bridgeNameOption] == firewall.Bridge && n.Options[peersOption] == "false" &&
		len(n.IPAM.Config) == 1 && n.IPAM.Config[0].Subnet == subnet
}
