package hubserver_test

import (
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/runner/memory"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func TestAnExecCarriesItsStreamsAndIsAudited(t *testing.T) {
	runner := newFolders(t)
	h := hubtest.Start(t, hubtest.Options{Config: twoWorkshops, Runner: runner})
	b, id, input := h.Join(), h.Sandboxes()[0].ID, strings.Repeat("é\x00", 100_000)
	var stdout, stderr strings.Builder
	request := api.ExecRequest{Command: []string{"sh", "-c", `cat; echo "$0" >&2; exit 3`, "two words"}}
	code, err := h.API.Exec(t.Context(), id, request, api.ExecStreams{Stdin: strings.NewReader(input), Stdout: &stdout, Stderr: &stderr})
	if code != 3 || err != nil || stdout.String() != input || stderr.String() != "two words\n" {
		t.Errorf("got %d, %v, %d bytes and %q", code, err, stdout.Len(), stderr.String())
	}
	if entries, _ := h.API.Audit(t.Context(), 0); entries[0].Action != "exec" || entries[0].Target != b.Seat() || !strings.Contains(entries[0].Detail, `"two words"`) {
		t.Errorf("got %+v", entries)
	}
	if _, err := h.API.Exec(t.Context(), id, api.ExecRequest{}, api.ExecStreams{}); err == nil || !strings.Contains(err.Error(), "no command") {
		t.Errorf("got %v", err)
	}
	_, err = h.User("eve").Exec(t.Context(), id, request, api.ExecStreams{})
	expectRefusal(t, err, 403, "only under")
	_, _ = h.API.StopSandbox(t.Context(), id)
	_, err = h.API.Exec(t.Context(), id, request, api.ExecStreams{})
	expectRefusal(t, err, 409, "not running")
}

// watched has nodes, and sandboxes that write what the test gives them.
type watched struct {
	*memory.Runner
	output atomic.Value
	down   atomic.Bool
}

func (r *watched) Output(ctx context.Context, id string) ([]byte, error) {
	if ended, err := r.Runner.Output(ctx, id); err != nil || ended != nil {
		return ended, err
	}
	return []byte(r.output.Load().(string)), nil
}

func (r *watched) Nodes(_ context.Context, images []string) ([]sandbox.Node, error) {
	if r.down.Load() {
		return nil, errors.New("no answer")
	}
	return []sandbox.Node{
		{Name: "a", State: sandbox.NodeReady, Runtimes: []string{"kata"}, MemoryBytes: 8 << 30, NodeHealth: sandbox.NodeHealth{DiskBytes: 100, DiskFreeBytes: 5, LacksImages: images[:1]}},
		{Name: "b", State: sandbox.NodeNoAgent, Problem: "Its agent does not answer."},
	}, nil
}

func whileWatched(t *testing.T, config string, test func(*testing.T, *hubtest.Hub, *watched)) {
	synctest.Test(t, func(t *testing.T) {
		runner := &watched{Runner: memory.New(nil)}
		defer runner.Close()
		test(t, hubtest.Start(t, hubtest.Options{Config: config, Runner: runner}), runner)
	})
}

func TestALogIsFollowedToItsLastWords(t *testing.T) {
	whileWatched(t, twoWorkshops, func(t *testing.T, h *hubtest.Hub, runner *watched) {
		h.Join()
		id := h.Sandboxes()[0].ID
		read := func(log io.ReadCloser, err error) string {
			must(t, err)
			defer log.Close()
			text, err := io.ReadAll(log)
			must(t, err)
			return string(text)
		}
		runner.output.Store("tick\n")
		if got := read(h.API.Logs(t.Context(), id, false)); got != "tick\n" {
			t.Errorf("got %q", got)
		}
		const all = "tick\ntick\ntick\nbye\n"
		go func() {
			time.Sleep(time.Second)
			runner.output.Store("tick\ntick\n")
			time.Sleep(5 * time.Minute)
			runner.End(id, sandbox.Failure{Cause: sandbox.Exited, Output: all})
		}()
		for range 2 { // the second time, it has ended
			if got := read(h.API.Logs(t.Context(), id, true)); got != all {
				t.Errorf("got %q", got)
			}
			synctest.Wait()
		}
	})
}

func TestNodesAndUnmetDemandAreShown(t *testing.T) {
	const config = admins + `
		profile "lab" {
		  image  = "lab"
		  memory = "1Gi"
		}
		workshop "intro" {
		  profiles = ["lab"]
		  seats    = 4
		}`
	whileWatched(t, config, func(t *testing.T, h *hubtest.Hub, runner *watched) {
		scrape := func() hubtest.Page {
			return h.Browser().Do("GET", "/metrics", "", "Authorization", "Bearer "+hubtest.Token)
		}
		scrape().Expect(t, 200, `sandhub_unmet_sandboxes{profile="lab"} 0`)
		runner.SetCapacity(1)
		for range 9 {
			h.Browser().Login(hubtest.Key)
			synctest.Wait()
		}
		metrics := scrape().Expect(t, 200, `sandhub_unmet_sandboxes{profile="lab"} 3`, `sandhub_unmet_memory_bytes{profile="lab"} 3.221225472e+09`,
			`sandhub_node_state{node="b",state="no-agent"} 1`, `sandhub_node_lacks_image{image="lab",node="a"} 1`, `sandhub_node_disk_bytes{kind="free",node="a"} 5`)
		loginAsAdmin(t, h).Open(h.AdminURL+"/hub/admin").Expect(t, 200, "lacks lab", "Its agent does not answer.", "The node b takes no sandboxes", "of 8GiB")

		rules, err := os.ReadFile("../examples/prometheus/alerts.yml")
		must(t, err)
		names := regexp.MustCompile(`sandhub_\w+`).FindAllString(string(rules), -1)
		if metrics.Expect(t, 200, names...); len(names) == 0 {
			t.Error("the alerts name no metric")
		}

		runner.down.Store(true)
		scrape().Expect(t, 200, "sandhub_cluster_up 0")
		_, err = h.API.Nodes(t.Context())
		expectRefusal(t, err, 503, "no answer")
	})
}
