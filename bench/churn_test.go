//go:build e2e

package bench

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// BenchmarkChurn has people come and go for ten minutes, or for as long as CHURN
// says, and compares the empty hub at the end with the empty hub after the first
// tenth. The hub remembers a login for a minute, so a shorter run shows some growth.
func BenchmarkChurn(b *testing.B) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("CHURN"), "10m"))
	if err != nil {
		b.Fatalf("CHURN: %v", err)
	}
	hub := rig.Local(b, fmt.Sprintf(`
		profile "lab" {
		  app = { command = [%q, "127.0.0.1:{port}"] }
		}
		workshop "intro" { profiles = ["lab"] }`, trivialApp(b)))

	visits := 0
	churn := func(length time.Duration) footprint {
		pace := time.NewTicker(400 * time.Millisecond)
		defer pace.Stop()
		for end := time.Now().Add(length); time.Now().Before(end); visits++ {
			comeAndGo(b, hub)
			<-pace.C
		}
		hub.StopSandboxes()
		return footprintOf(b, hub)
	}
	start := churn(length / 10)
	end := start
	for range 3 {
		b.Logf("after %d visits: %v", visits, end)
		end = churn(length * 3 / 10)
	}

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(visits), "visits")
	for name, last := range end {
		b.ReportMetric(last, name)
		b.ReportMetric(last/start[name], name+"-ratio")
	}
}

// comeAndGo leaves a websocket open at the restart and at the logout, for the hub to close.
func comeAndGo(b *testing.B, hub *rig.Hub) {
	browser := hub.Browser()
	browser.Client.Transport = &http.Transport{}
	defer browser.Client.CloseIdleConnections()
	work := func() *websocket.Conn {
		browser.Do("GET", "/hub/progress", "")
		browser.Await().Expect(b, 200, "hello")
		for range 5 {
			browser.Do("GET", browser.Prefix, "").Expect(b, 200, "hello")
		}
		browser.Do("POST", browser.Prefix, "a file").Expect(b, 200, "hello")
		_ = openEchoed(b, hub, browser).CloseNow()
		return openEchoed(b, hub, browser)
	}
	awaitClose := func(conn *websocket.Conn) {
		_, _, _ = conn.Read(b.Context())
		_ = conn.CloseNow()
	}

	browser.Open("/hub/login").Expect(b, 200)
	browser.Login("a typo").Expect(b, 403)
	browser.Login(hubtest.Key)
	socket := work()
	browser.Post("/hub/restart", nil)
	awaitClose(socket)
	socket = work()
	browser.Open("/hub/home").Expect(b, 200)
	browser.Post("/hub/logout", nil).Expect(b, 200)
	awaitClose(socket)
}

func openEchoed(b *testing.B, hub *rig.Hub, browser *hubtest.Browser) *websocket.Conn {
	conn, _, err := websocket.Dial(b.Context(), hub.URL+browser.Prefix,
		&websocket.DialOptions{HTTPClient: browser.Client, HTTPHeader: http.Header{"Origin": {hub.URL}}})
	if err == nil {
		err = conn.Write(b.Context(), websocket.MessageText, []byte("ping"))
	}
	if err == nil {
		_, _, err = conn.Read(b.Context())
	}
	if err != nil {
		b.Fatal(err)
	}
	return conn
}

// A footprint is what a hub holds, by unit.
type footprint map[string]float64

// footprintOf takes the least of each figure over three garbage collections,
// which its own requests bring about.
func footprintOf(b *testing.B, hub *rig.Hub) footprint {
	least := footprint{}
	for first := -1.0; ; {
		page := hub.Browser().Do("GET", "/metrics", "", "Authorization", "Bearer "+hubtest.Token).Expect(b, 200)
		metric := func(name string) float64 {
			_, rest, _ := strings.Cut(page.Body, "\n"+name+" ")
			value, _, _ := strings.Cut(rest, "\n")
			return must(strconv.ParseFloat(value, 64))
		}
		for unit, now := range (footprint{
			"goroutines":   metric("go_goroutines"),
			"descriptors":  metric("process_open_fds"),
			"heap-MiB":     metric("go_memstats_heap_alloc_bytes") / (1 << 20),
			"resident-MiB": hub.ResidentMiB(),
		}) {
			least[unit] = min(now, cmp.Or(least[unit], now))
		}
		if collections := metric("go_gc_duration_seconds_count"); first < 0 {
			first = collections
		} else if collections >= first+3 {
			return least
		}
	}
}
