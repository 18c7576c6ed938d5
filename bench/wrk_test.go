//go:build e2e

package bench

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

// A load is a request that wrk repeats.
type load struct{ url, header string }

type throughput struct {
	perSecond float64
	p99       time.Duration
}

// asOwner is a request for the app, with all the cookies that the owner's browser would send.
func asOwner(hubURL string, browser *hubtest.Browser) load {
	header := "Cookie: theme=dark"
	for name, value := range cookies(browser, hubURL+browser.Prefix) {
		header += "; " + name + "=" + value
	}
	return load{hubURL + browser.Prefix, header}
}

// check makes the request once, since wrk takes a redirect to the login page, or
// a waiting page, for a success.
func (l load) check() error {
	req := must(http.NewRequest(http.MethodGet, l.url, nil))
	name, value, _ := strings.Cut(l.header, ": ")
	req.Header.Set(name, value)
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", l.url, resp.Status)
	}
	return nil
}

func TestALoadMustBeAnsweredWith200(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(must(strconv.Atoi(r.Header.Get("Status"))))
	}))
	defer server.Close()
	for status, sound := range map[string]bool{"200": true, "202": false, "302": false} {
		if err := (load{server.URL, "Status: " + status}).check(); (err == nil) != sound {
			t.Errorf("%s: %v", status, err)
		}
	}
}

var wrkFigures = regexp.MustCompile(`(?s)99%\s+(\S+).*Requests/sec:\s+(\S+)`)

func (l load) run(b *testing.B, duration string) throughput {
	if err := l.check(); err != nil {
		b.Fatal(err)
	}
	out := rig.Run(b, "wrk", "-t1", "-c32", "-d"+duration, "--latency", "-H", l.header, l.url)
	if strings.Contains(out, "Non-2xx") || strings.Contains(out, "Socket errors") {
		b.Fatalf("some requests failed:\n%s", out)
	}
	figures := wrkFigures.FindStringSubmatch(out)
	return throughput{must(strconv.ParseFloat(figures[2], 64)), must(time.ParseDuration(figures[1]))}
}

// inTurns warms each load up, and returns its median of three rounds.
func inTurns(b *testing.B, loads ...load) []throughput {
	all := make([][]throughput, len(loads))
	for _, duration := range []string{"1s", "5s", "5s", "5s"} {
		for i, l := range loads {
			all[i] = append(all[i], l.run(b, duration))
		}
	}
	var medians []throughput
	for _, rounds := range all {
		rounds = rounds[1:]
		slices.SortFunc(rounds, func(x, y throughput) int { return cmp.Compare(x.perSecond, y.perSecond) })
		rate := rounds[1].perSecond
		slices.SortFunc(rounds, func(x, y throughput) int { return cmp.Compare(x.p99, y.p99) })
		medians = append(medians, throughput{rate, rounds[1].p99})
	}
	return medians
}

func compareRates(b *testing.B, name string, own throughput, baseline string, other throughput) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(own.perSecond, name+"-req/s")
	b.ReportMetric(other.perSecond, baseline+"-req/s")
	b.ReportMetric(own.perSecond/other.perSecond, "ratio")
	b.ReportMetric(own.p99.Seconds()*1000, name+"-p99-ms")
	b.ReportMetric(other.p99.Seconds()*1000, baseline+"-p99-ms")
}
