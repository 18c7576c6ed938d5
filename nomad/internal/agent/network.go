package agent

import (
	"context"

	"github.com/sandhub/sandhub/internal/egress"
	"github.com/sandhub/sandhub/internal/sandbox"
)

// RoutedNetwork is the Docker network of sandboxes that may connect out directly.
const RoutedNetwork = "sandhub-routed"

// NetworkFor gives a route out only to sandboxes that have a use for it.
func NetworkFor(policy egress.Policy) string {
	if policy.Direct() {
		return RoutedNetwork
	}
	return Network
}

// Survey describes the node, and sets up the doctor's listeners.
func (c Client) Survey(ctx context.Context) (sandbox.Survey, error) {
	return call[sandbox.Survey](ctx, c, "/v1/survey", struct{}{})
}
