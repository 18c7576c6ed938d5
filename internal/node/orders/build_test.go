package orders

import (
	"maps"
	"net/netip"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/definition/egress"
)

func TestProxyIsAnnouncedOnlyIfNeeded(t *testing.T) {
	const proxy, direct = "http://10.0.0.1:962", "localhost,127.0.0.1,10.0.0.1,10.1.0.0/16,10.2.0.7"
	for rules, want := range map[string]map[string]string{
		"none":             {"https_proxy": "own"},
		"10.1.0.0/16":      {"https_proxy": "own"},
		"full example.org": {"https_proxy": "own"},
		"example.org 10.1.0.0/16 10.2.0.7": {
			"HTTP_PROXY": proxy, "http_proxy": proxy, "HTTPS_PROXY": "own", "https_proxy": "own", "NO_PROXY": direct, "no_proxy": direct,
		},
	} {
		policy, _ := egress.Parse(strings.Fields(rules))
		env := map[string]string{"https_proxy": "own"}
		if announceProxy(env, policy, netip.MustParseAddr("10.0.0.1")); !maps.Equal(env, want) {
			t.Errorf("%s: got %v", rules, env)
		}
	}
}
