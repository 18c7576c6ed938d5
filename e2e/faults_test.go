//go:build e2e

package e2e

import (
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/faulttest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestFaultsOnNomad(t *testing.T) {
	runFaults(t, rig.OnNomad(t, ""), faulttest.Fault{Name: "Nomad restarted", Outage: true, Inject: func(*rand.Rand) func() { return rig.Halt(t, "nomad") }})
}

func TestFaultsOnDocker(t *testing.T) { runFaults(t, rig.OnDocker(t, "")) }

// runFaults breaks the hub, its agent and Docker, and whatever else the runner has.
func runFaults(t *testing.T, hub *rig.Hub, own ...faulttest.Fault) {
	seed, python := faulttest.Seed(t), rig.PythonImage(t)
	faults := []faulttest.Fault{
		{Name: "hub killed", Inject: func(*rand.Rand) func() {
			hub.Stop(syscall.SIGKILL)
			return func() {
				hub.Resume()
				hub.AwaitHealth()
			}
		}},
		{Name: "agent restarted", Inject: func(random *rand.Rand) func() {
			hub.Agent.Stop([]syscall.Signal{syscall.SIGTERM, syscall.SIGKILL}[random.IntN(2)])
			return hub.Agent.Resume
		}},
		{Name: "Docker restarted", Loses: "Docker", Inject: func(*rand.Rand) func() { return rig.Halt(t, "docker") }},
	}
	faults = append(faults, own...)
	err := faulttest.Run(t, faulttest.World{
		API: hub.API, Faults: faults, Traces: rig.Traces(t), Burst: time.Second, Patience: 3 * time.Minute,
		Seat: api.ProfileSpec{Image: new(rig.Image), CPUReserve: new("50m"), Memory: new("128Mi"), App: &api.App{
			Command: []string{"sh", "-c", "echo $SANDHUB_PREFIX >/tmp/index.html; exec serve :{port} /tmp"}, StripPrefix: new(true),
		}},
		Compute: api.ProfileSpec{Image: &python, CPUReserve: new("50m"), Memory: new("512Mi")},
	}, seed, faulttest.Count(t, len(faults)))
	if err != nil {
		t.Fatal(err)
	}
}
