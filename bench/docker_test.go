//go:build e2e

package bench

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/node/nodeapi"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// BenchmarkDockerLogin compares a cold login, up to the app's first answer, with `docker run -d`,
// which does not wait for the app. Both have the same image, command, stock runtime, network,
// read-only root, and limits on CPU and memory.
func BenchmarkDockerLogin(b *testing.B) {
	for _, runtime := range []struct{ class, name string }{{"gvisor", "runsc"}, {"runc", "runc"}} {
		b.Run(runtime.class, func(b *testing.B) {
			hub := rig.OnDocker(b, strings.Replace(lab, rig.WebApp, rig.WebApp+"\nruntime_class = \""+runtime.class+"\"", 1))
			var throughHub, straight []time.Duration
			for range 1 + rounds {
				throughHub = append(throughHub, login(b, hub.Browser(), hubtest.Key))
				hub.StopSandboxes()
				var container string
				straight = append(straight, timed(func() {
					container = rig.Run(b, "docker", "run", "-d", "--runtime", runtime.name, "--network", nodeapi.Network,
						"--read-only", "--cpus=1", "--memory=64m", rig.Image, "serve", ":8888", "/www")
				}))
				rig.Run(b, "docker", "rm", "-f", container)
			}
			compare(b, "login", median(throughHub[1:]), "docker-run", median(straight[1:])) // the first warms the caches
		})
	}
}

// BenchmarkDockerRush gives the runners turns, since a node has room for one agent. Under
// Nomad there is always the wrapper.
func BenchmarkDockerRush(b *testing.B) {
	runners := map[string]func(testing.TB, string) *rig.Hub{"nomad": rig.OnNomad, "stock": rig.OnDocker, "wrapped": rig.OnWrappedDocker}
	times := map[string][]time.Duration{}
	for range 3 {
		for name, start := range runners {
			turn := &turn{TB: b}
			hub := start(turn, lab)
			login(b, hub.Browser(), hubtest.Key)
			hub.StopSandboxes()
			times[name] = append(times[name], rush(b, hub))
			turn.end()
		}
	}
	compare(b, "logins", median(times["stock"]), "nomad-runner", median(times["nomad"]))
	b.ReportMetric(median(times["wrapped"]), "wrapped-ms")
	b.ReportMetric(median(times["wrapped"])/median(times["nomad"]), "wrapped-ratio")
}

// A turn is a part of a benchmark whose clean-ups can be run before its end.
type turn struct {
	testing.TB
	cleanups []func()
}

func (t *turn) Cleanup(cleanup func()) {
	cleanup = sync.OnceFunc(cleanup)
	t.TB.Cleanup(cleanup)
	t.cleanups = append(t.cleanups, cleanup)
}

func (t *turn) end() {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
}

func BenchmarkDockerAgent(b *testing.B) { measureAgent(b, rig.OnDocker(b, lab)) }
