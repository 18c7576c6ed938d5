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

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

const (
	rounds = 15
	room   = 40
)

var lab = workshop(hubtest.Key, 0)

// workshop defines a profile and a workshop that are both named for their key.
func workshop(key string, pool int) string {
	return fmt.Sprintf(`
		profile %[1]q {
		  image          = %[2]q
		  memory         = "64Mi"
		  cpu_reserve    = "10m"
		  warm_pool_size = %[3]d
		  %[4]s
		}
		workshop %[1]q {
		  key      = %[1]q
		  profiles = [%[1]q]
		}`, key, rig.Image, pool, rig.WebApp)
}

// login returns the time from sending the key to the app's first answer.
func login(b *testing.B, browser *hubtest.Browser, key string) time.Duration {
	began := time.Now()
	page := browser.Login(key)
	if page.Status != 200 {
		browser.Do("GET", "/hub/progress", "") // as the waiting page does, until the stream ends
		page = browser.Open(browser.Prefix)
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
		throughHub = append(throughHub, login(b, hub.Browser(), hubtest.Key))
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
	login(b, hub.Browser(), hubtest.Key)
	time.Sleep(2 * time.Second)
	b.ReportMetric(hub.ResidentMiB(), "after-a-login-MiB")
	b.ReportMetric(hub.MemoryMiB("RssAnon:"), "anonymous-MiB")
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
		people.Go(func() { login(b, hub.Browser(), hubtest.Key) })
	}
	people.Wait()
	return time.Since(began)
}

func BenchmarkNodeAgent(b *testing.B) { measureAgent(b, rig.OnNomad(b, lab)) }

// measureAgent compares the agent's memory with a room of sandboxes to that with none.
func measureAgent(b *testing.B, hub *rig.Hub) {
	empty := hub.Agent.ResidentMiB()
	rush(b, hub)
	time.Sleep(2 * time.Second)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(hub.Agent.ResidentMiB(), "MiB")
	b.ReportMetric(hub.Agent.MemoryMiB("RssAnon:"), "anonymous-MiB")
	b.ReportMetric(empty, "empty-MiB")
	b.ReportMetric(hub.Agent.ResidentMiB()/empty, "ratio")
}

func BenchmarkWarmPool(b *testing.B) {
	hub := rig.OnNomad(b, lab+workshop("warm", 1))
	var warm, cold []time.Duration
	for range rounds {
		hub.AwaitPool(1)
		cold = append(cold, login(b, hub.Browser(), hubtest.Key))
		warm = append(warm, login(b, hub.Browser(), "warm"))
	}
	compare(b, "warm", median(warm), "cold", median(cold))
}

func BenchmarkRush(b *testing.B) {
	hub := rig.OnNomad(b, lab)
	direct := newDirect(b, hub)
	var throughHub, straight []time.Duration
	for range 3 {
		throughHub = append(throughHub, rush(b, hub))
		hub.StopSandboxes()
		straight = append(straight, direct.submit(room))
	}
	compare(b, "logins", median(throughHub), "nomad", median(straight))
}
