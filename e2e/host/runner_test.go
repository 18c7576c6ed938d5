//go:build e2e && vm

package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/testkit/rig"
)

const conformance = "^TestConformance$"

// hostileTests are those of e2e/isolation that say something of a runtime, the conformance suite among them.
const hostileTests = conformance + "|^TestNetwork$|^Test(EveryWritablePathFillsUp|ALogFloodIsCutShort|AForkBombRunsOut|AMemoryHog|ACPUBurner)|^TestLimitsAreInTheCgroup$|^TestSandboxHasNoPrivilege" +
	"|Disk|^TestDockersFiles|^TestAnyWorkDir|^TestExecEnds|^TestIdleSandbox"

// asTestbed lets those tests take the place of the hub and the node agent that set-up
// installed. All else is as set-up left it: Docker, its storage, Nomad and the runtimes.
const asTestbed = `
export TESTBED_DIR=/root/server TESTBED_SLOWNESS=3 NOMAD_ADDR=https://127.0.0.1:4646
set -a; . /etc/sandhub/private/node.env; set +a
token() { sed -n "s/.*\"$1\": \"\(.*\)\".*/\1/p" /etc/sandhub/private/host.json; }
export NOMAD_TOKEN=$(token Management) TESTBED_HUB_TOKEN=$(token Hub) TESTBED_NODE_TOKEN=$(token Node)
systemctl stop sandhub-hub sandhub-node
trap 'systemctl start sandhub-node sandhub-hub' EXIT
[ -e /run/netns/server ] || ip netns attach server 1
ln -sfn /var/lib/sandhub_docker $TESTBED_DIR/docker
tar -C $TESTBED_DIR/image -c . | docker import --change 'ENV PATH=/bin' - testbed/busybox:1 >/dev/null
`

// runRunnerTests runs the tests that match under the Nomad runner, and the conformance
// suite, if it is among them, under the Docker runner too.
func runRunnerTests(t *testing.T, class, pattern string) {
	dir := t.TempDir()
	rig.Run(t, rig.Path("e2e/testbed"), "image", filepath.Join(dir, "image"))
	rig.Run(t, "env", "-C", rig.Path("."), "CGO_ENABLED=0",
		"go", "test", "-c", "-trimpath", "-ldflags=-s", "-tags", "e2e,vm,netgo,osusergo", "-o", filepath.Join(dir, "isolation.test"), "./e2e/isolation")
	archive := filepath.Join(t.TempDir(), "tests.tar")
	rig.Run(t, "tar", "-C", dir, "-cf", archive, ".")
	feedFile(t, archive, "mkdir -p server; tar -C server -x")
	install(t, "nftables curl git busybox-static")

	patterns := map[string]string{"nomad": pattern}
	if strings.Contains(pattern, conformance) {
		patterns["docker-wrapped"] = conformance
	}
	for runner, pattern := range patterns {
		t.Run(runner, func(t *testing.T) {
			tests := onServer(asTestbed + fmt.Sprintf("TESTBED_RUNNER=%s TESTBED_RUNTIMES=%s server/isolation.test -test.v -test.timeout 3h -test.run '%s'", runner, class, pattern))
			tests.Stdout, tests.Stderr = t.Output(), os.Stderr
			if err := tests.Run(); err != nil {
				t.Error(err)
			}
		})
	}
}
