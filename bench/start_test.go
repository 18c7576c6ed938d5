//go:build e2e

// Package bench measures the built programs against baselines taken in the same
// run. It reports figures and asserts nothing about them.
package bench

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/hubtest"
	"github.com/sandhub/sandhub/internal/rig"
)

const (
	rounds = 15
	room   = 40
)

var lab = fmt.Sprintf(`
	profile "lab" {
	  image       = %q
	  memory      = "64Mi"
	  cpu_reserve = "10m"
	  %s
	}
	workshop "intro" { profiles = ["lab"] }`, rig.Image, rig.WebApp)

// login returns the time from sending the key to the app's first answer.
func login(b *testing.B, browser *hubtest.Browser) time.Duration {
	began := time.Now()
	page := browser.Login(hubtest.Key)
	if page.Status != 200 {
		page = browser.Await()
	}
	took := time.Since(began)
	page.Expect(b, 200, "hello")
	return took
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2].Microseconds()) / 1000
}

func compare(b *testing.B, name string, ms float64, baseline string, baselineMS float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ms, name+"-ms")
	b.ReportMetric(baselineMS, baseline+"-ms")
	b.ReportMetric(ms/baselineMS, "ratio")
}

func BenchmarkColdStart(b *testing.B) {
	hub := rig.OnNomad(b, lab)
	direct := newDirect(b, hub)
	var throughHub, straight []time.Duration
	for range rounds {
		throughHub = append(throughHub, login(b, hub.Browser()))
		hub.StopSandboxes()
		straight = append(straight, direct.submit(1))
	}
	compare(b, "login", median(throughHub), "nomad", median(straight))
}

func BenchmarkIdleHub(b *testing.B) {
	hub := rig.OnNomad(b, lab)
	time.Sleep(2 * time.Second)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(hub.ResidentMiB(), "fresh-MiB")
	login(b, hub.Browser())
	time.Sleep(2 * time.Second)
	b.ReportMetric(hub.ResidentMiB(), "after-a-login-MiB")
}

func BenchmarkFirewall(b *testing.B) {
	closed := newDirect(b, rig.OnNomad(b, lab))
	open := closed.onOpenNetwork()
	var with, without []time.Duration
	for range rounds {
		with, without = append(with, closed.submit(1)), append(without, open.submit(1))
	}
	compare(b, "firewall", median(with), "open", median(without))
}

// rush logs a room in at once, and returns how long the last one took.
func rush(b *testing.B, hub *rig.Hub) time.Duration {
	began := time.Now()
	var people sync.WaitGroup
	for range room {
		people.Go(func() { login(b, hub.Browser()) })
	}
	people.Wait()
	return time.Since(began)
}

func BenchmarkNodeAgent(b *testing.B) {
	hub := rig.OnNomad(b, lab)
	rush(b, hub)
	time.Sleep(2 * time.Second)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(hub.Agent.ResidentMiB(), "MiB")
}
