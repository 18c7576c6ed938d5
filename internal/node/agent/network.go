package agent

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/definition/egress"
	"github.com/sandhub/sandhub/internal/node/firewall"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
)

// A dockerNetwork is one of the two that sandboxes are on.
type dockerNetwork struct {
	name, bridge string
	subnet       netip.Prefix
	internal     bool
}

func splitSubnet(subnet netip.Prefix) []dockerNetwork {
	lower := netip.PrefixFrom(subnet.Addr(), subnet.Bits()+1)
	upper := egress.Without(subnet, []netip.Prefix{lower})[0]
	return []dockerNetwork{
		{name: nodeapi.Network, bridge: firewall.Bridge, subnet: lower, internal: true},
		{name: nodeapi.RoutedNetwork, bridge: firewall.RoutedBridge, subnet: upper},
	}
}

func (n dockerNetwork) options() map[string]string {
	return map[string]string{
		"com.docker.network.bridge.name":       n.bridge,
		"com.docker.network.bridge.enable_icc": "false",
		// The firewall does it, so without the firewall no answer finds its way back.
		"com.docker.network.bridge.enable_ip_masquerade": "false",
	}
}

func (n dockerNetwork) matches(found network.Network) bool {
	for name, value := range n.options() {
		if found.Options[name] != value {
			return false
		}
	}
	return found.Driver == "bridge" && found.Internal == n.internal && !found.EnableIPv6 &&
		len(found.IPAM.Config) == 1 && found.IPAM.Config[0].Subnet == n.subnet
}

// ensureNetworks runs before every start too, since `docker network prune` undoes it.
func (s *server) ensureNetworks(ctx context.Context) error {
	for _, want := range splitSubnet(s.subnet) {
		found, err := s.docker.NetworkInspect(ctx, want.name, client.NetworkInspectOptions{})
		if err == nil && want.matches(found.Network.Network) {
			continue
		}
		if err := s.makeNetwork(ctx, want); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) makeNetwork(ctx context.Context, want dockerNetwork) error {
	// Docker before 25 can make two networks of one name.
	s.creatingNetwork.Lock()
	defer s.creatingNetwork.Unlock()
	found, err := s.docker.NetworkInspect(ctx, want.name, client.NetworkInspectOptions{})
	switch {
	case errdefs.IsNotFound(err):
	case err != nil || want.matches(found.Network.Network):
		return err
	default:
		if _, err := s.docker.NetworkRemove(ctx, found.Network.ID, client.NetworkRemoveOptions{}); err != nil {
			return fmt.Errorf("the Docker network %q is not the one on %s that sandboxes need: end its containers, so that it can be replaced: %w", want.name, want.subnet, err)
		}
	}
	_, err = s.docker.NetworkCreate(ctx, want.name, client.NetworkCreateOptions{
		Driver:     "bridge",
		Internal:   want.internal,
		EnableIPv6: new(false),
		IPAM:       &network.IPAM{Config: []network.IPAMConfig{{Subnet: want.subnet, Gateway: want.subnet.Addr().Next()}}},
		Options:    want.options(),
	})
	if err != nil {
		return fmt.Errorf("making the sandbox network on %s (if that range is in use, set another subnet in the node block): %w", want.subnet, err)
	}
	return nil
}

// closeOtherNetworks keeps sandboxes from the containers of the node's other bridges.
func (s *server) closeOtherNetworks(ctx context.Context) error {
	list, err := s.docker.NetworkList(ctx, client.NetworkListOptions{Filters: client.Filters{}.Add("driver", "bridge")})
	if err != nil {
		return err
	}
	var others []netip.Prefix
	for _, found := range list.Items {
		for _, pool := range found.IPAM.Config {
			if pool.Subnet.Addr().Is4() && found.Name != nodeapi.Network && found.Name != nodeapi.RoutedNetwork {
				others = append(others, pool.Subnet)
			}
		}
	}
	slices.SortFunc(others, netip.Prefix.Compare)
	s.guard.closeAlso(others)
	return nil
}

// followNetworks returns when Docker's event stream breaks.
func (s *server) followNetworks(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream := s.docker.Events(ctx, client.EventsListOptions{
		Since:   eventsFromNow(),
		Filters: client.Filters{}.Add("type", "network").Add("event", "create", "destroy"),
	})
	for {
		if err := s.closeOtherNetworks(ctx); err != nil {
			return err
		}
		select {
		case err := <-stream.Err:
			return fmt.Errorf("the stream broke: %w", err)
		case <-stream.Messages:
		}
	}
}
