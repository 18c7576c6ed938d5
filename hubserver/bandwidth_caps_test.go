package hubserver_test

import (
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
