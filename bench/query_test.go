//go:build e2e

package bench

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func withEvents(b *testing.B) (hub *rig.Hub, dir string) {
	dir = b.TempDir()
	rig.PlainDuckDB(b, dir, `COPY (SELECT range AS id, hash(range) % 1000 AS shop, (hash(range, 1) % 10000) / 100 AS price, 'item ' || range % 5000 AS item
		FROM range(10000000)) TO 'events.parquet'`)
	return rig.Local(b, fmt.Sprintf("warehouse = %q", dir)), dir
}

// BenchmarkAggregate gives DuckDB alone a database that is open already. Both read the file anew.
func BenchmarkAggregate(b *testing.B) {
	hub, dir := withEvents(b)
	const aggregate = "SELECT shop, count(*), sum(price), max(id) FROM %s GROUP BY shop"
	alone := exec.CommandContext(b.Context(), rig.DuckDB+"/bin/python", "-uc", `import duckdb, sys
db = duckdb.connect(config={"autoinstall_known_extensions": False})
for line in sys.stdin: print(len(db.execute(line).fetchall()))`)
	ask, answers := must(alone.StdinPipe()), bufio.NewScanner(must(alone.StdoutPipe()))
	must(0, alone.Start())
	var throughHub, straight []time.Duration
	for range 2*rounds + 1 {
		time.Sleep(100 * time.Millisecond)
		straight = append(straight, timed(func() {
			must(fmt.Fprintf(ask, aggregate+"\n", "'"+dir+"/events.parquet'"))
			if answers.Scan(); answers.Text() != "1000" {
				b.Fatalf("DuckDB alone gave %q", answers.Text())
			}
		}))
		throughHub = append(throughHub, timed(func() {
			if got := must(hub.API.Query(b.Context(), api.Query{SQL: fmt.Sprintf(aggregate, "events")})); got.RowCount != 1000 {
				b.Fatalf("the hub gave %d rows", got.RowCount)
			}
		}))
	}
	compare(b, "worker", median(throughHub), "duckdb", median(straight))
}

func BenchmarkMillionRows(b *testing.B) {
	hub, _ := withEvents(b)
	before := hub.ResidentMiB()
	for _, format := range []string{"json", "arrow"} {
		req := must(http.NewRequest("POST", hub.URL+"/api/compute/query", strings.NewReader(`{"sql": "FROM events", "format": "`+format+`"}`)))
		req.Header.Set("Authorization", "Bearer "+hubtest.Token)
		b.ReportMetric(timed(func() {
			resp := must(http.DefaultClient.Do(req))
			defer resp.Body.Close()
			b.ReportMetric(float64(must(io.Copy(io.Discard, resp.Body))>>20), format+"-MiB")
		}).Seconds(), format+"-s")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(hub.PeakMiB()-before, "rise-MiB")
}
