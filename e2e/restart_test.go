//go:build e2e

package e2e

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestAHubWhoseSocketIsHeldRestartsWithoutFailingARequest(t *testing.T) {
	hub := rig.OnNomad(t, fmt.Sprintf(`
		profile "lab" {
		  image = %q
		  %s
		}
		workshop "lab" { profiles = ["lab"] }`, rig.Image, rig.WebApp))
	owner := hub.Browser()
	owner.Login(hubtest.Key)
	owner.Await().Expect(t, 200, "hello")
	restart := func(times int, meanwhile func()) []error {
		traffic := rig.KeepAsking(owner, hub.URL, 4, 10*time.Millisecond)
		for range times {
			traffic.Await(20)
			hub.Stop(syscall.SIGTERM)
			meanwhile()
			hub.AwaitHealth()
		}
		traffic.Await(20)
		_, failures := traffic.Stop()
		return failures
	}
	if len(restart(1, hub.Resume)) == 0 {
		t.Error("no request fails without the socket either")
	}
	hub.HoldSocket()
	lateAgent := func() {
		hub.Agent.Stop(syscall.SIGTERM)
		hub.Resume()
		hub.AwaitHealth()
		time.Sleep(500 * time.Millisecond)
		hub.Agent.Resume()
	}
	if failures := append(restart(5, hub.Resume), restart(1, lateAgent)...); len(failures) > 0 {
		t.Errorf("%d requests failed, the first with: %v", len(failures), failures[0])
	}
}
