//go:build e2e

package bench

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/abuse"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// sharedHub has a workshop for the neighbour, and for a vandal one with the app, one with a terminal and one with a single seat.
func sharedHub(b *testing.B, image string) *rig.Hub {
	config := ""
	for key, app := range map[string]string{"neighbour": `{ command = ["/app", ":{port}"] }`, "app": `{ command = ["/app", ":{port}"] }`, "terminal": "null"} {
		config += fmt.Sprintf(`
			profile %[1]q {
			  image         = %[2]q
			  runtime_class = "runc"
			  memory        = "128Mi"
			  cpu_reserve   = "10m"
			  app           = %[3]s
			}
			workshop %[1]q {
			  key      = %[1]q
			  profiles = [%[1]q]
			}`, key, image, app)
	}
	return rig.OnNomad(b, config+`
		workshop "full" {
		  key      = "full"
		  profiles = ["app"]
		  seats    = 1
		}`)
}

// comfort is what a neighbour feels, in milliseconds.
type comfort struct{ login, p99 float64 }

func comfortOf(b *testing.B, hub *rig.Hub, neighbour *hubtest.Browser) comfort {
	var requests, logins []time.Duration
	for end := time.Now().Add(10 * time.Second); time.Now().Before(end); time.Sleep(2 * time.Millisecond) {
		requests = append(requests, timed(func() { neighbour.Do("GET", neighbour.Prefix, "").Expect(b, 200, "hello") }))
	}
	for range 5 {
		browser := hub.Browser()
		logins = append(logins, login(b, browser, "neighbour"))
		browser.Open("/hub/logout")
	}
	slices.Sort(requests)
	return comfort{median(logins), requests[len(requests)*99/100].Seconds() * 1000}
}

// BenchmarkAbuse sets a neighbour's login and p99 during each abuse against those just before it, on a fresh hub.
func BenchmarkAbuse(b *testing.B) {
	image := imageWith(b, trivialApp(b))
	for _, a := range []struct {
		name, key string
		seats     int
		do        func(context.Context, *abuse.Vandal)
	}{
		{"AppHeaders", "app", 1, func(ctx context.Context, v *abuse.Vandal) { v.Requests(ctx, 500, v.Prefix+"?headers") }},
		{"RequestHeaders", "app", 1, func(ctx context.Context, v *abuse.Vandal) { v.Headers(ctx, 600) }},
		{"Terminals", "terminal", 1, func(ctx context.Context, v *abuse.Vandal) { v.Pastes(ctx, 500) }},
		{"Streams", "full", 1, func(ctx context.Context, v *abuse.Vandal) { v.Requests(ctx, 5500, "/hub/progress") }},
		{"UnknownFields", "app", 1, func(ctx context.Context, v *abuse.Vandal) { v.UnknownFields(ctx, "/api/profiles/p", hubtest.Token) }},
		{"Downloads", "app", 1, func(ctx context.Context, v *abuse.Vandal) { v.Requests(ctx, 8, v.Prefix+"?endless") }},
		{"Restarts", "full", 1, func(ctx context.Context, v *abuse.Vandal) { v.Restarts(ctx, 3*time.Millisecond) }},
		{"RestartsOf25", "app", 25, func(ctx context.Context, v *abuse.Vandal) { v.Restarts(ctx, time.Second) }},
		{"Jobs", "app", 1, func(ctx context.Context, v *abuse.Vandal) {
			v.Jobs(ctx, 751, api.JobSpec{Profile: "terminal", Command: []string{"true"}})
		}},
	} {
		b.Run(a.name, func(b *testing.B) {
			hub := sharedHub(b, image)
			login(b, hub.Browser(), "full")
			var vandals []*abuse.Vandal
			for range a.seats {
				browser := hub.Browser()
				browser.Client.Transport = &http.Transport{}
				if page := browser.Login(a.key); a.key == "full" {
					page.Expect(b, http.StatusAccepted, "in line")
				} else {
					browser.Await().Expect(b, 200)
				}
				vandals = append(vandals, &abuse.Vandal{Browser: browser.Client, Prefix: browser.Prefix, User: hub.User("eve")})
			}
			measureAbuse(b, hub, vandals, a.do)
		})
	}
}

func measureAbuse(b *testing.B, hub *rig.Hub, vandals []*abuse.Vandal, do func(context.Context, *abuse.Vandal)) {
	neighbour := hub.Browser()
	neighbour.Client.Transport = &http.Transport{}
	login(b, neighbour, "neighbour")
	quiet, before := comfortOf(b, hub, neighbour), footprintOf(b, hub)

	ctx, stop := context.WithCancel(b.Context())
	var abusing sync.WaitGroup
	for _, v := range vandals {
		abusing.Go(func() { do(ctx, v) })
	}
	time.Sleep(2 * time.Second)
	loud := comfortOf(b, hub, neighbour)
	stop()
	abusing.Wait()
	for _, v := range vandals {
		if v.Browser.CloseIdleConnections(); v.Sent.Load() == 0 {
			b.Fatal("the abuse never reached the hub")
		}
	}
	time.Sleep(10 * time.Second)
	after := footprintOf(b, hub)

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(quiet.p99, "quiet-p99-ms")
	b.ReportMetric(loud.p99/quiet.p99, "p99-ratio")
	b.ReportMetric(quiet.login, "quiet-login-ms")
	b.ReportMetric(loud.login/quiet.login, "login-ratio")
	b.ReportMetric(hub.PeakMiB(), "peak-MiB")
	for _, unit := range []string{"heap-MiB", "resident-MiB", "descriptors"} {
		b.ReportMetric(after[unit]-before[unit], unit+"-left")
	}
}

// BenchmarkRestart restarts a hub five times under load, with its socket held.
func BenchmarkRestart(b *testing.B) {
	hub := sharedHub(b, imageWith(b, trivialApp(b)))
	owner := hub.Browser()
	login(b, owner, "neighbour")
	hub.HoldSocket()
	traffic := rig.KeepAsking(owner, hub.URL, 32, 20*time.Millisecond)
	for range 5 {
		traffic.Await(1000)
		hub.Stop(syscall.SIGTERM)
		hub.Resume()
		hub.AwaitHealth()
	}
	traffic.Await(1000)
	took, failures := traffic.Stop()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(took)), "answered")
	b.ReportMetric(float64(len(failures)), "failed")
	b.ReportMetric(median(took), "median-ms")
	b.ReportMetric(slices.Max(took).Seconds()*1000, "slowest-ms")
}
