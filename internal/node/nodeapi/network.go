package nodeapi

import "github.com/sandhub/sandhub/internal/definition/egress"

// The Docker networks of sandboxes.
const (
	Network       = "sandhub"        // with no route out
	RoutedNetwork = "sandhub-routed" // for those that may connect out directly
)

// NetworkFor gives a route out only to sandboxes that have a use for it.
func NetworkFor(policy egress.Policy) string {
	if policy.Direct() {
		return RoutedNetwork
	}
	return Network
}
