package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"golang.org/x/time/rate"

	"github.com/sandhub/sandhub/internal/definition/egress"
	"github.com/sandhub/sandhub/internal/node/firewall"
	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/node/orders"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// A tenant is a sandbox as the network knows it. All of it comes from Docker, so
// an agent that restarts finds the same.
type tenant struct {
	hub, id string // the prefix of its job's id, and the rest
	life    context.Context
	started time.Time
	link    firewall.Link
	policy  egress.Policy

	bandwidth int64 // bytes a second, or 0 for no cap

	bound     <-chan struct{} // closed once the firewall knows it
	markBound func()

	proxying, calling, resolving slots
	refusals, errands            *rate.Limiter
}

// What one sandbox may have open in the agent at once.
const (
	maxProxyConnections   = 128
	maxGatewayConnections = 32
	maxQueries            = 32
)

// An errand is a DNS question or a request to the proxy. Each costs the node
// connections of its own and a part of its DNS quota, and the firewall cannot
// count those that share a connection to the agent.
const errandsPerSecond, errandBurst = 50, 400

const bindTimeout = 5 * time.Second

func newTenant(life context.Context, c container.InspectResponse, o orders.Orders) (*tenant, error) {
	endpoint := c.NetworkSettings.Networks[nodeapi.NetworkFor(o.Egress)]
	if endpoint == nil || !endpoint.IPAddress.Is4() || len(endpoint.MacAddress) != 6 {
		return nil, fmt.Errorf("it has no address in the Docker network %q", nodeapi.NetworkFor(o.Egress))
	}
	port, err := portOf(c.NetworkSettings.SandboxKey, net.HardwareAddr(endpoint.MacAddress))
	if err != nil {
		return nil, fmt.Errorf("finding its interface (the agent must see Docker's mounts, and share its network namespace): %w", err)
	}
	started, err := time.Parse(time.RFC3339Nano, c.State.StartedAt)
	if err != nil {
		return nil, err
	}
	job := c.Config.Labels[nodeapi.SandboxLabel]
	cut := strings.LastIndex(job, "-") + 1
	bound, markBound := context.WithCancel(context.Background())
	return &tenant{
		hub: job[:cut], id: job[cut:], life: life, started: started, policy: o.Egress, bandwidth: o.NetworkBandwidth,
		link:  firewall.Link{Port: port, MAC: [6]byte(endpoint.MacAddress), Address: endpoint.IPAddress},
		bound: bound.Done(), markBound: markBound,
		proxying: make(slots, maxProxyConnections), calling: make(slots, maxGatewayConnections), resolving: make(slots, maxQueries),
		refusals: rate.NewLimiter(1, 20), errands: rate.NewLimiter(errandsPerSecond, errandBurst),
	}, nil
}

func (t *tenant) awaitBinding(ctx context.Context) error {
	select {
	case <-t.bound:
		return nil
	case <-t.life.Done():
		return sandbox.ErrNotRunning
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(bindTimeout):
		return errors.New("the firewall has not let the sandbox in: see the log of `sandhub node`")
	}
}

// slots bound how much of something is in use.
type slots chan struct{}

func (s slots) take() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s slots) release() { <-s }
