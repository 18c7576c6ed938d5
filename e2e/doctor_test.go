//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/setup/doctor"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// doctorResults checks the exit status too.
func doctorResults(t *testing.T, count int, endpoint string, args ...string) []doctor.Result {
	t.Helper()
	cmd := exec.Command(rig.Path("bin/sandhub"), append([]string{"doctor", "--json", "--endpoint", endpoint}, args...)...)
	cmd.Env = append(os.Environ(), rig.Secrets...)
	out, err := cmd.Output()
	var report struct{ Checks []doctor.Result }
	if json.Unmarshal(out, &report) != nil || len(report.Checks) != count {
		t.Fatalf("%v: %s", err, out)
	}
	if failed := slices.ContainsFunc(report.Checks, func(r doctor.Result) bool { return r.Status == doctor.Failed }); failed != (err != nil) {
		t.Errorf("the doctor ended with %v after: %s", err, out)
	}
	return report.Checks
}

// runDoctor returns the results on a hub with one node, by check.
func runDoctor(t *testing.T, endpoint string) map[string]doctor.Result {
	t.Helper()
	return runDoctorOn(t, endpoint, "near")
}

func runDoctorOn(t *testing.T, endpoint, node string) map[string]doctor.Result {
	t.Helper()
	results := map[string]doctor.Result{}
	for _, r := range doctorResults(t, 6, endpoint) {
		if results[r.Check] = r; (r.Node == node) == (r.Check == doctor.CapacityCheck) {
			t.Errorf("%+v names the wrong node", r)
		}
	}
	return results
}

func expectResult(t *testing.T, r doctor.Result, status doctor.Status, text ...string) {
	t.Helper()
	if r.Status != status || (status == doctor.Failed) != (r.Fix != "") {
		t.Errorf("got %+v, want %s", r, status)
	}
	for _, want := range text {
		if !strings.Contains(r.Detail, want) {
			t.Errorf("%+v does not say %q", r, want)
		}
	}
}

func labWith(fields string) string {
	return fmt.Sprintf("profile \"lab\" {\nimage = %q\n%s\n}\nworkshop \"intro\" { profiles = [\"lab\"] }\n", rig.Image, fields)
}

func TestTheDoctorPassesASoundHubAsRootAndLeavesNothing(t *testing.T) {
	hub := rig.OnNomad(t, labWith(`user = "root"`))
	// As with a hub and a node that are yet to be upgraded: the one lists no nodes, and the other's probe lacks an attempt.
	older := strings.NewReplacer("/api/nodes", "/api/unknown", "/free", "/unknown")
	results := runDoctor(t, meddle(t, hub, func(*api.ProfileSpec) {}, func(r *http.Request) { r.URL.Path = older.Replace(r.URL.Path) }))
	for _, r := range results {
		expectResult(t, r, doctor.Passed)
	}
	expectResult(t, results["capacity"], doctor.Passed, "seats fit")
	if !results["limits"].Root {
		t.Errorf("got %+v", results["limits"])
	}
	profiles, _ := hub.API.Profiles(t.Context())
	if jobs := rig.Run(t, "nomad", "job", "status"); len(profiles) != 1 || len(hub.Sandboxes()) != 0 || strings.Contains(jobs, "sandhub-") {
		t.Errorf("left behind: %+v %+v %s", profiles, hub.Sandboxes(), jobs)
	}
}

// meddle stands in front of a hub. It takes a guard away from each profile that
// the doctor defines, and calls also, if that is set, with every request.
func meddle(t *testing.T, hub *rig.Hub, loosen func(*api.ProfileSpec), also func(*http.Request)) string {
	target, _ := url.Parse(hub.URL)
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		if r.In.Method == http.MethodPut && strings.HasPrefix(r.In.URL.Path, "/api/profiles/") {
			var spec api.ProfileSpec
			_ = json.NewDecoder(r.In.Body).Decode(&spec)
			loosen(&spec)
			body, _ := json.Marshal(spec)
			r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		}
		if also != nil {
			also(r.Out)
		}
	}})
	t.Cleanup(front.Close)
	return front.URL
}

func TestTheDoctorFailsEachCheckWithoutItsGuard(t *testing.T) {
	t.Run("kernel, outside, DNS, ownership, idle, CPU, capacity", func(t *testing.T) {
		hub := rig.OnNomad(t, labWith(`memory = "10Ti"`+"\n"+`runtime_class = "runc"`))
		var cookies sync.Map // a front end that remembers whose sandbox a path is
		results := runDoctor(t, meddle(t, hub, func(p *api.ProfileSpec) {
			p.Egress, p.IdleTimeout, p.CPU = []string{"full"}, nil, new("4")
		}, func(r *http.Request) {
			if parts := strings.Split(r.URL.Path, "/"); parts[1] == "user" {
				cookie, _ := cookies.LoadOrStore(parts[2], r.Header.Get("Cookie"))
				r.Header.Set("Cookie", cookie.(string))
			}
		}))
		expectResult(t, results["kernel"], doctor.Failed, "kernel of node")
		expectResult(t, results["network"], doctor.Failed, "the outside", "DNS")
		expectResult(t, results["ownership"], doctor.Failed, "200 OK")
		expectResult(t, results["idle"], doctor.Failed, "was not gone")
		expectResult(t, results["limits"], doctor.Failed, "CPU cap")
		expectResult(t, results["capacity"], doctor.Failed, "lab: none fits")
	})
	t.Run("host, peers, memory", func(t *testing.T) {
		hub := rig.OnNomad(t, labWith(`runtime_class = "runc"`))
		openFirewall(t)
		results := runDoctor(t, meddle(t, hub, func(p *api.ProfileSpec) { p.Memory = new("1Gi") }, nil))
		expectResult(t, results["network"], doctor.Failed, "a host service", "a peer")
		expectResult(t, results["limits"], doctor.Failed, "MiB of memory")
	})
	t.Run("disk", func(t *testing.T) {
		hub := rig.OnNomad(t, labWith(`runtime_class = "runc"`))
		results := runDoctor(t, meddle(t, hub, func(p *api.ProfileSpec) { p.Disk = new("1Gi") }, nil))
		expectResult(t, results["limits"], doctor.Failed, "MiB of disk")
	})
	t.Run("a sandbox that dies of deleting a file", func(t *testing.T) {
		hub := rig.OnNomad(t, labWith(`runtime_class = "runc"`))
		results := runDoctor(t, meddle(t, hub, func(*api.ProfileSpec) {}, func(r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/free") {
				rig.Run(t, "docker", "kill", rig.Container(t, hub.Sandboxes()[0].ID))
			}
		}))
		expectResult(t, results["limits"], doctor.Failed, "did not survive")
	})
}

func TestOnAFullClusterTheDoctorTakesNobodysPlace(t *testing.T) {
	hub := rig.OnNomad(t, labWith(rig.WebApp+"\nmemory = \"64Mi\"\ncpu = "+rig.Run(t, "getconf", "_NPROCESSORS_ONLN")))
	seated, waiting := hub.Browser(), hub.Browser()
	seated.Login(hubtest.Key)
	seated.Await().Expect(t, 200)
	expectResult(t, runDoctor(t, hub.URL)["kernel"], doctor.Skipped, "no room")

	waiting.Login(hubtest.Key)
	rig.Eventually(t, func() error {
		if got := hub.Sandboxes()[1].WaitingFor; got != "CPU" {
			return fmt.Errorf("waiting for %q", got)
		}
		return nil
	})
	results := runDoctor(t, hub.URL)
	expectResult(t, results["limits"], doctor.Skipped, "people are waiting")
	expectResult(t, results["capacity"], doctor.Passed, "1 seats fit, 0 more now, limited by CPU")
	seated.Open(seated.Prefix).Expect(t, 200)
}

// openFirewall lets sandboxes reach the host and each other, until the next agent starts.
func openFirewall(t *testing.T) {
	rig.Run(t, "nft", "insert rule inet sandhub input accept; insert rule inet sandhub forward accept; insert rule bridge sandhub forward accept")
	rig.Run(t, "iptables", "-I", "FORWARD", "-j", "ACCEPT") // Docker keeps peers apart too
	t.Cleanup(func() { rig.Run(t, "iptables", "-D", "FORWARD", "-j", "ACCEPT") })
}
