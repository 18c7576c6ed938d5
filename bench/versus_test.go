//go:build e2e

package bench

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// rivals starts sandhub and JupyterHub, in that order.
func rivals(b *testing.B) [2]rival {
	app := trivialApp(b)
	own := startSandhub(b, app)
	both := [2]rival{own, startJupyterHub(b, app)}
	b.Cleanup(own.stop)
	return both
}

// BenchmarkVersusRoom starts each hub afresh, and sends a room in at once.
func BenchmarkVersusRoom(b *testing.B) {
	app := trivialApp(b)
	var firstPage, slowest [2][]time.Duration
	var resident, anonymous [2]float64
	var helpers float64
	for range 3 {
		for i, start := range []func() rival{
			func() rival { return startSandhub(b, app) },
			func() rival { return startJupyterHub(b, app) },
		} {
			r := start()
			var entries []func()
			for range room {
				_, enter := r.prepare()
				entries = append(entries, enter)
			}
			slowest[i] = append(slowest[i], timed(func() {
				var people sync.WaitGroup
				for _, enter := range entries {
					people.Go(enter)
				}
				people.Wait()
			}))
			time.Sleep(2 * time.Second)
			firstPage[i] = append(firstPage[i], r.firstPage)
			resident[i], anonymous[i] = max(resident[i], r.memoryMiB("VmRSS:")), max(anonymous[i], r.memoryMiB("RssAnon:"))
			if r.helpersMiB != nil {
				helpers = max(helpers, r.helpersMiB())
			}
			r.stop()
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(helpers, "sandhub-helpers-MiB")
	for name, figures := range map[string][2]float64{
		"first-page-ms": {median(firstPage[0]), median(firstPage[1])},
		"slowest-ms":    {median(slowest[0]), median(slowest[1])},
		"MiB":           resident,
		"anonymous-MiB": anonymous,
	} {
		b.ReportMetric(figures[0], "sandhub-"+name)
		b.ReportMetric(figures[1], "jupyterhub-"+name)
		b.ReportMetric(figures[0]/figures[1], name+"-ratio")
	}
}

func BenchmarkVersusLogin(b *testing.B) {
	both := rivals(b)
	hub := rig.Local(b, "")
	spec := api.ProfileSpec{WarmPoolSize: new(int64(1)), App: &api.App{Command: []string{trivialApp(b), "127.0.0.1:{port}"}}}
	must(hub.API.PutProfile(b.Context(), "lab", spec))
	must(hub.API.PutWorkshop(b.Context(), "lab", api.WorkshopSpec{Key: new(hubtest.Key), Profiles: []string{"lab"}}))
	warm := rival{prepare: prepareAt(b, hub)}
	var times [3][]time.Duration
	for range rounds {
		for i, r := range append(both[:], warm) {
			hub.AwaitPool(1)
			_, enter := r.prepare()
			times[i] = append(times[i], timed(enter))
		}
	}
	compare(b, "sandhub", median(times[0]), "jupyterhub", median(times[1]))
	b.ReportMetric(median(times[2]), "warm-ms")
	b.ReportMetric(median(times[2])/median(times[1]), "warm-ratio")
}

func BenchmarkVersusProxy(b *testing.B) {
	both := rivals(b)
	rates := inTurns(b, asOwner(both[0].url, both[0].join()), asOwner(both[1].url, both[1].join()))
	compareRates(b, "sandhub", rates[0], "jupyterhub", rates[1])
}

func BenchmarkVersusAPI(b *testing.B) {
	var loads []load
	for _, r := range rivals(b) {
		r.join()
		loads = append(loads, r.readAPI())
	}
	rates := inTurns(b, loads...)
	compareRates(b, "sandhub", rates[0], "jupyterhub", rates[1])
}

func BenchmarkVersusWebsocket(b *testing.B) {
	var conns []*websocket.Conn
	for _, r := range rivals(b) {
		browser := r.join()
		conn, _, err := websocket.Dial(b.Context(), r.url+browser.Prefix, &websocket.DialOptions{HTTPClient: browser.Client, HTTPHeader: http.Header{"Origin": {r.url}}})
		conns = append(conns, must(conn, err))
		defer func() { _ = conn.CloseNow() }()
	}
	var times [2][]time.Duration
	for range 50 {
		for i, conn := range conns {
			for n := range 200 {
				times[i] = append(times[i], timed(func() {
					must(0, conn.Write(b.Context(), websocket.MessageText, fmt.Appendf(nil, "%64d", n)))
					_, echo, err := conn.Read(b.Context())
					must(echo, err)
				}))
			}
		}
	}
	compare(b, "sandhub", median(times[0]), "jupyterhub", median(times[1]))
}

// BenchmarkVersusThroughAgent has the app under runc, so that it is no slower than JupyterHub's.
func BenchmarkVersusThroughAgent(b *testing.B) {
	app := trivialApp(b)
	hub := rig.OnNomad(b, fmt.Sprintf(`
		profile "lab" {
		  image         = %q
		  runtime_class = "runc"
		  cpu           = 2
		  cpu_reserve   = "10m"
		  app           = { command = ["/app", ":{port}"] }
		}
		workshop "lab" { profiles = ["lab"] }`, imageWith(b, app)))
	browser := hub.Browser()
	login(b, browser, hubtest.Key)
	other := startJupyterHub(b, app)
	rates := inTurns(b, asOwner(hub.URL, browser), asOwner(other.url, other.join()))
	compareRates(b, "agent", rates[0], "jupyterhub", rates[1])
}
