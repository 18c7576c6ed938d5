//go:build e2e

package bench

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// BenchmarkScale fills a hub on the in-memory runner. Both are in this process,
// so the memory of a seat includes the runner's server for its app.
func BenchmarkScale(b *testing.B) {
	hub := hubtest.Start(b, hubtest.Options{Config: `admins = ["ada"]` + lab, Loopback: true, App: func(sandbox.Spec) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("hello")) })
	}})
	admin := hub.Browser()
	admin.Post(hub.AdminURL+"/hub/login", url.Values{"username": {"ada"}, "key": {hubtest.AdminKey}}).Expect(b, 200)
	var firstLogin, firstRequest, firstMiB float64
	seats := 0
	for _, size := range []int{100, 1_000, 10_000} {
		for ; seats < size; seats++ {
			takeSeat(b, hub.Browser())
		}
		rig.Eventually(b, func() error {
			running := slices.DeleteFunc(hub.Sandboxes(), func(s api.Sandbox) bool { return s.State != api.StateRunning })
			if len(running) != size {
				return fmt.Errorf("%d of %d seats are running", len(running), size)
			}
			return nil
		})
		runtime.GC() // so that the next collection frees that list's pooled buffers too
		debug.FreeOSMemory()
		mib := rig.MemoryMiB("self", "RssAnon:")

		var logins, panels []time.Duration
		for range 200 {
			browser := hub.Browser()
			logins = append(logins, login(b, browser, hubtest.Key))
			browser.Open("/hub/logout")
		}
		for range rounds {
			panels = append(panels, timed(func() { admin.Open(hub.AdminURL+"/hub/admin").Expect(b, 200, "running") }))
		}
		browser := hub.Join()
		request := 1e6 / inTurns(b, asOwner(hub.URL, browser))[0].perSecond
		browser.Open("/hub/logout")

		firstLogin, firstRequest, firstMiB = cmp.Or(firstLogin, median(logins)), cmp.Or(firstRequest, request), cmp.Or(firstMiB, mib)
		report := func(figure float64, unit string) { b.ReportMetric(figure, fmt.Sprintf("%s@%d", unit, size)) }
		report(median(logins), "login-ms")
		report(request, "request-us")
		report(median(panels), "panel-ms")
		if size > 100 {
			report(median(logins)/firstLogin, "login-ratio")
			report(request/firstRequest, "request-ratio")
			report((mib-firstMiB)*1024/float64(size-100), "KiB/seat")
		}
	}
	b.ReportMetric(0, "ns/op")
}

// takeSeat logs in, and opens no connection to the app.
func takeSeat(b *testing.B, browser *hubtest.Browser) {
	browser.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	browser.Login(hubtest.Key).Expect(b, http.StatusSeeOther)
}

// BenchmarkCrowd runs $CROWD sandboxes on Nomad, each with a browser that has used it.
func BenchmarkCrowd(b *testing.B) {
	size := must(strconv.Atoi(cmp.Or(os.Getenv("CROWD"), "160")))
	hub := rig.OnNomad(b, lab)
	var browsers []*hubtest.Browser
	for len(browsers) < size {
		var people sync.WaitGroup
		for range min(room, size-len(browsers)) {
			browser := hub.Browser()
			browsers = append(browsers, browser)
			people.Go(func() { login(b, browser, hubtest.Key) })
		}
		people.Wait()
		if len(browsers) == room || len(browsers) == size {
			toNomad := rig.Run(b, "ss", "--no-header", "--tcp", "--processes", "state", "established", "dport", "=", ":"+rig.Port(os.Getenv("NOMAD_ADDR")))
			b.ReportMetric(float64(strings.Count(toNomad, `"sandhub"`)), fmt.Sprint("connections@", len(browsers)))
		}
	}
	for _, browser := range browsers {
		browser.Open(browser.Prefix).Expect(b, 200, "hello")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(hub.ResidentMiB(), "hub-MiB")
	b.ReportMetric(hub.Agent.ResidentMiB(), "agent-MiB")
	for _, browser := range browsers {
		browser.Open("/hub/logout")
	}
}
