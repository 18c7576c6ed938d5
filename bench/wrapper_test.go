//go:build e2e

package bench

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/node/orders"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// BenchmarkWrapper times calls of a runtime that does nothing, with the wrapper and without.
// The baseline is what the whole of sandhub adds as the wrapper.
func BenchmarkWrapper(b *testing.B) {
	const runtime = "/bin/true"
	rig.OnNomad(b, "") // for the firewall, which the wrapper looks for
	config, bundle := dockersConfig(b), b.TempDir()
	for _, call := range [][]string{{"create", "--bundle", bundle, "id"}, {"start", "id"}, {"state", "id"}} {
		b.Run(call[0], func(b *testing.B) {
			var times [3][]time.Duration
			for range 10 * rounds {
				for i, wrapper := range [][]string{nil, {rig.Path("bin/sandhub-node"), "wrapper"}, {rig.Path("bin/sandhub"), "wrapper"}} {
					must(0, os.WriteFile(filepath.Join(bundle, "config.json"), config, 0o600))
					command := slices.Concat(wrapper, []string{runtime}, call)
					times[i] = append(times[i], timed(func() { rig.Run(b, command[0], command[1:]...) }))
				}
			}
			compare(b, "added", median(times[1])-median(times[0]), "sandhub-added", median(times[2])-median(times[0]))
		})
	}
}

// dockersConfig returns a config.json as the wrapper gets it.
func dockersConfig(b *testing.B) []byte {
	o := orders.Orders{MilliCPU: 1000, MemoryBytes: 64 << 20, Command: orders.IdleCommand}
	container := rig.Run(b, "docker", "run", "-d", "--network=none", "--env", orders.Variable+"="+o.Encode(), rig.Image, "sleep", "600")
	defer rig.Run(b, "docker", "rm", "-f", container)
	return must(os.ReadFile(filepath.Join(rig.Testbed(b), "exec/containerd/daemon/io.containerd.runtime.v2.task/moby", container, "config.json")))
}
