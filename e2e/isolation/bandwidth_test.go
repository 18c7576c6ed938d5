//go:build e2e

package isolation

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/definition/egress"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/nodetest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// A transfer takes a second at the cap, less what may pass at once.
const (
	testBandwidth = 2 * mebibyte
	leastTime     = 750 * time.Millisecond
)

// expectSlowed puts no bound on the control's time, only on that of the capped transfer.
func expectSlowed(t *testing.T, what, control, capped string, transfer func(id string)) {
	t.Helper()
	timed := func(id string) time.Duration {
		began := time.Now()
		transfer(id)
		return time.Since(began)
	}
	free, slowed := timed(control), timed(capped)
	if t.Logf("%s took %v, and %v with no cap", what, slowed, free); slowed < leastTime {
		t.Errorf("%s was not capped", what)
	}
}

var busyQueue = regexp.MustCompile(`qdisc tbf .* rate 16777Kbit .*\n.* overlimits [1-9]`)

func detours(t *testing.T) string {
	return nodetest.Host(t, "ip", "-brief", "link", "show", "type", "ifb", "up")
}

func TestNetworkBandwidthIsCappedOnEveryPath(t *testing.T) {
	w, program, image := newWorld(t), useAgentProgram(t), imageWithCurl(t)
	rig.InNamespace(t, "/run/netns/"+w.namespace, func() {
		listener := must(net.Listen("tcp", ":81"))
		t.Cleanup(func() { _ = listener.Close() })
		go func() {
			_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if n, _ := io.Copy(io.Discard, r.Body); n == 0 {
					_, _ = w.Write(make([]byte, testBandwidth))
				}
			}))
		}()
	})
	nodetest.EachRuntime(t, func(t *testing.T, class string) {
		h := newHub(t)
		start := func(bandwidth int64) string {
			spec := nodetest.Spec(class, "sh", "-c", fmt.Sprintf("head -c %d /dev/zero >/tmp/file; exec serve :{port} /tmp", testBandwidth))
			spec.Image, spec.Port, spec.Limits.NetworkBandwidth = image, 8100, bandwidth
			spec.Egress, _ = egress.Parse([]string{"example.com", listedAddress})
			h.Run(spec)
			nodetest.Eventually(t, "the app to listen", func() bool {
				conn, err := h.Dial(t.Context(), spec.ID, spec.Port)
				return err == nil && conn.Close() == nil
			})
			return spec.ID
		}
		control, capped := start(0), start(testBandwidth)
		curl := func(counted, args string) func(string) {
			return func(id string) {
				h.Want(id, "curl -sSf -o /dev/null -H Expect: -w %{size_"+counted+"} "+args, fmt.Sprint(testBandwidth))
			}
		}
		expectSlowed(t, "a download from the app", control, capped, func(id string) {
			conn := must(h.Dial(t.Context(), id, 8100))
			defer conn.Close()
			fmt.Fprint(conn, "GET /file HTTP/1.0\r\n\r\n")
			if n, err := io.Copy(io.Discard, conn); n < testBandwidth {
				t.Errorf("got %d bytes: %v", n, err)
			}
		})
		expectSlowed(t, "a download through the proxy", control, capped, curl("download", "http://example.com:81"))

		restarts := class == nodetest.Runtimes[0] // what the agent does then is the same for all
		if restarts {
			program.killAgent()
			program.startAgent()
		}
		expectSlowed(t, "a direct upload", control, capped, curl("upload", "-T /tmp/file http://"+listedAddress+":81"))
		queues := nodetest.Host(t, "tc", "-s", "qdisc", "show")
		if strings.Count(queues, "qdisc tbf") != 2 || len(busyQueue.FindAllString(queues, -1)) != 2 {
			t.Errorf("want one queue each way that has held packets back, and none for the control:\n%s", queues)
		}

		if restarts { // it ends while the agent is away
			program.killAgent()
			nodetest.Host(t, "docker", "rm", "--force", h.Container(capped))
			program.startAgent()
		}
		h.Remove(capped)
		nodetest.Eventually(t, "its queue to go", func() bool { return detours(t) == "" })
	})
}

func TestASandboxWhoseNetworkCannotBeCappedIsEnded(t *testing.T) {
	// Other interfaces take the names that the next ports' queues need.
	nodetest.Host(t, "sh", "-ec", `ip link add probe type bridge; last=$(ip -o link show probe | cut -d: -f1); ip link delete probe
		for n in $(seq 12); do ip link add shbw-$((last + 12 + n)) group 77 type bridge; done`)
	t.Cleanup(func() { nodetest.Host(t, "ip", "link", "delete", "group", "77") })
	h, spec := newHub(t), nodetest.Spec(nodetest.Runtimes[0])
	spec.Limits.NetworkBandwidth = testBandwidth
	h.Launch(spec)
	if failure := h.Await(spec.ID, sandbox.Ended).Failure; failure.Cause != sandbox.StartFailed || !strings.Contains(failure.Detail, "network_bandwidth cannot be enforced") {
		t.Errorf("got %#v", failure)
	}
}

// plant puts a file on a sandbox's disk, and in no cache.
func plant(h *testHub, id, name string, mebibytes int) {
	h.Sh(id, "touch "+id)
	found, _ := filepath.Glob(filepath.Join(nodetest.Testbed, "docker/btrfs/subvolumes/*/home/sandbox", id))
	if len(found) != 1 {
		h.T.Fatalf("the sandbox's folder is in %q", found)
	}
	nodetest.Host(h.T, "dd", "if=/dev/zero", "bs=1M", "oflag=direct", fmt.Sprint("count=", mebibytes), "of="+filepath.Join(filepath.Dir(found[0]), name))
}

func TestDiskBandwidthIsCapped(t *testing.T) {
	nodetest.EachRuntime(t, func(t *testing.T, class string) {
		t.Parallel()
		h := newHub(t)
		if !wrapped && class != "runc" { // it would ignore the cap
			spec := nodetest.Spec(class)
			spec.Limits.DiskBandwidth = testBandwidth
			defer h.Remove(spec.ID)
			contains(t, fmt.Sprint(h.Start(t.Context(), spec)), "cannot enforce disk_bandwidth")
			return
		}
		start := func(bandwidth int64) string {
			spec := nodetest.Spec(class)
			spec.Limits.DiskBytes, spec.Limits.DiskBandwidth = 64*mebibyte, bandwidth
			plant(h, h.Run(spec), "cold", testBandwidth/mebibyte)
			return spec.ID
		}
		control, capped := start(0), start(testBandwidth)
		for id, want := range map[string]bool{control: false, capped: true} {
			rule := nodetest.Host(t, "cat", cgroupFile(t, h.Inspect(id, "{{.State.Pid}}"), "blkio", "blkio.throttle.write_bps_device", "io.max"))
			if strings.Contains(rule, fmt.Sprint(testBandwidth)) != want {
				t.Errorf("capped: %v, but the throttle has %q", want, rule)
			}
		}
		expectSlowed(t, "a read", control, capped, func(id string) { h.Sh(id, "dd if=cold of=/dev/null bs=1M") })
		expectSlowed(t, "a write", control, capped, func(id string) { h.Sh(id, "dd if=/dev/zero of=new bs=1M count=2 conv=fsync") })
	})
}

func TestAStopDoesNotWaitForCappedWrites(t *testing.T) {
	h, spec := newHub(t), nodetest.Spec(nodetest.Runtimes[len(nodetest.Runtimes)-1], "sh", "-c", "dd if=/dev/zero of=big bs=1M count=80; touch syncing; sync big")
	spec.Limits.DiskBytes, spec.Limits.DiskBandwidth = 200*mebibyte, mebibyte // 80 seconds, which is longer than a stop is given
	id := h.Run(spec)
	nodetest.Eventually(t, "the writes to be queued", func() bool {
		_, ok := h.Try(id, "test -e syncing")
		return ok
	})
	h.Remove(id)
}
