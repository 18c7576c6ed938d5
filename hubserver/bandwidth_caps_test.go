package hubserver_test

import (
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func TestAProfilesBandwidthReachesTheRunner(t *testing.T) {
	const capped = `
profile "lab" {
  network_bandwidth = "100Mbit"
  disk_bandwidth    = "50Mi/s"
}
workshop "intro" { profiles = ["lab"] }`
	inBubble(t, hubtest.Options{Config: capped}, func(t *testing.T, h *hubtest.Hub) {
		h.Join().Do("GET", "/hub/home", "").Expect(t, 200, "100Mbit", "50Mi")
		if got := h.Memory.Specs()[0].Limits; got.NetworkBandwidth != 12_500_000 || got.DiskBandwidth != 50<<20 {
			t.Errorf("got %+v", got)
		}
	})
}

func TestTheMenuShowsBandwidthUnlessItIsHidden(t *testing.T) {
	const capped = `
profile "both" {
  network_bandwidth = "100Mbit"
  disk_bandwidth    = "50Mi/s"
}
profile "hidden" {
  network_bandwidth = "10Mi"
  hidden            = ["network_bandwidth"]
}`
	inBubble(t, hubtest.Options{Config: capped}, func(t *testing.T, h *hubtest.Hub) {
		page := h.Browser().Do("GET", "/api/compute/profiles", "", bearer...).
			Expect(t, 200, `"name":"hidden"`, `"networkBandwidth":"100Mbit"`, `"diskBandwidth":"50Mi"`)
		if strings.Count(page.Body, "Bandwidth") != 2 {
			t.Errorf("a hidden or unset cap is shown: %s", page.Body)
		}
	})
}
