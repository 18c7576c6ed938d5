//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

const tables = `
	COPY (SELECT range AS id, range % 3 AS kind FROM range(5000)) TO 'warehouse/Orders.parquet';
	COPY (SELECT 'Ada' AS name, 36 AS age) TO 'warehouse/people [1].csv';
	COPY (SELECT range AS n, ['São Paulo', 'a/b'][range % 2 + 1] AS city FROM range(10)) TO 'warehouse/visits' (FORMAT parquet, PARTITION_BY city);
	COPY (SELECT 'the secret' AS word) TO 'warehouse-private/secret.csv';`

// newWarehouse returns the folder that has the warehouse and its private sibling.
func newWarehouse(t *testing.T) string {
	dir := t.TempDir()
	rig.Run(t, "mkdir", dir+"/warehouse", dir+"/warehouse-private")
	rig.PlainDuckDB(t, dir, tables)
	return dir
}

func rows(t *testing.T, c *api.Client, statement string) string {
	t.Helper()
	result, err := c.Query(t.Context(), api.Query{SQL: statement})
	if err != nil {
		return "error: " + err.Error()
	}
	encoded, _ := json.Marshal(result.Rows)
	return string(encoded)
}

func expectTables(t *testing.T, c *api.Client) {
	t.Helper()
	for statement, want := range map[string]string{
		"\uFEFFselect sum(id), count(*) from orders; -- all\r\n": "[[12497500,5000]]",
		`FROM "people [1]"`: `[["Ada",36]]`,
		"SELECT city, count(*) FROM visits GROUP BY 1 ORDER BY 1":           `[["São Paulo",5],["a/b",5]]`,
		"SELECT (range, 2), [range + 0.50], MAP {'k': range} FROM range(2)": `[[[0,2],[0.50],[{"key":"k","value":0}]],[[1,2],[1.50],[{"key":"k","value":1}]]]`,
		"SHOW TABLES": `[["Orders"],["people [1]"],["visits"]]`,
		"SELECT 'nan'::double, 1.50, DATE '2027-03-01', NULL, [1], {'a': 'b'}, 'x'::ENUM('x')": `[["NaN",1.50,"2027-03-01",null,[1],{"a":"b"},"x"]]`,
	} {
		if got := rows(t, c, statement); got != want {
			t.Errorf("%s gives %s, want %s", statement, got, want)
		}
	}
}

func underBothRunners(t *testing.T, config string, test func(t *testing.T, hub *rig.Hub, dir string)) {
	for runner, program := range map[string]string{"worker": "sandhub", "inprocess": "sandhub-duckdb"} {
		t.Run(runner, func(t *testing.T) {
			dir := newWarehouse(t)
			hub := rig.LocalBuild(t, program, fmt.Sprintf("warehouse = %q\n%s", dir+"/warehouse", config))
			test(t, hub, dir)
			if hasWorkers := len(hub.Children("sandhub-sql")) > 0; hasWorkers != (runner == "worker") {
				t.Errorf("it has workers: %t", hasWorkers)
			}
		})
	}
}

func TestTheWarehouseIsTablesAndResultsAreBounded(t *testing.T) {
	underBothRunners(t, "query_max_rows = 3000\nquery_max_bytes = \"1Mi\"", func(t *testing.T, hub *rig.Hub, dir string) {
		ada := hub.User("ada")
		expectTables(t, ada)
		for _, name := range []string{"late.csv", "twice.csv", "twice.tsv"} {
			_ = os.WriteFile(dir+"/warehouse/"+name, []byte("\uFEFFa;b\r\n1;2\r\n"), 0o600)
		}
		expectText(t, rows(t, ada, "SELECT a + b FROM late")+rows(t, ada, "FROM twice")+rows(t, ada, "SELEKT"), "[[3]]", "all give that name", "syntax error")
		for name, content := range map[string]string{
			"tags.csv": "a,b\n#1,2\n3,4\n", "ragged.csv": "a,b\n1,2\n3,4\n5,6,7\n", "prices.csv": "a\n" + strings.Repeat("1\n", 50000) + "1.5\n", "e.parquet": "junk",
		} {
			_ = os.WriteFile(dir+"/warehouse/"+name, []byte(content), 0o600)
		}
		for statement, want := range map[string]string{
			"SELECT count(*) FROM tags": "[[2]]", "SELECT count(*) FROM ragged": "[[3]]", "SELECT sum(a) FROM prices": "[[50001.5]]",
			"FROM e": `"e" cannot be read`, "FROM missed": "missed does not exist", "FROM 'tags.csv'": "without the ending", "DESCRIBE Tags": `["b","BIGINT"`,
		} {
			expectText(t, rows(t, ada, statement), want)
		}
		for statement, want := range map[string][2]int64{
			"FROM range(3000)": {3000, 0}, "FROM range(3001)": {3000, 1}, "SELECT repeat('x', 100000) FROM range(20)": {10, 1}, "SELECT repeat('x', 2000000)": {0, 1},
		} {
			got, err := ada.Query(t.Context(), api.Query{SQL: statement})
			if err != nil || got.RowCount != want[0] || int64(len(got.Rows)) != want[0] || got.Truncated != (want[1] == 1) {
				t.Errorf("%s gives %d rows, %+v, %v", statement, len(got.Rows), got.QueryRecord, err)
			}
		}

		// A cell with no egress, whose DataFrame comes by Arrow.
		text := rig.Cell(t, ada, "a", `df = sql("FROM orders"); print(type(df).__name__, df.shape, sql("SELECT sum(kind) s FROM orders").s.dtype,
			len(sql("SELECT repeat('x', 100000), 'x'::ENUM('x') FROM range(20)")))`)
		expectText(t, text, "DataFrame (3000, 2) int64 10", "cut at 3000 rows: FROM orders", "The result was cut")
		text, last := rig.TryCell(t, ada, "a", `sql("FROM nowhere")`)
		expectText(t, text, "failed: FROM nowhere", "QueryError", "nowhere does not exist")
		records, _ := ada.NotebookQueries(t.Context(), "a")
		if failed := records[0]; len(records) != 4 || failed.Cell != last.Cell || failed.Duration <= 0 || failed.Error == nil || !records[3].Truncated {
			t.Errorf("got %+v", records)
		}
		expectText(t, rig.Cell(t, ada, "a", `print("id", sql("SELECT unnest([(1::bigint << 53) + 1, NULL, 0]) id", max_rows=df.id[2]).id[0] - 2**53, "exactly")`), "id 1 exactly", "cut at 2 rows")
		if _, err := hub.User("eve").NotebookQueries(t.Context(), "a"); !api.IsNotFound(err) {
			t.Errorf("a stranger got %v", err)
		}
		job := runJob(t, ada, api.JobSpec{Code: `import sys; sys.modules["pandas"] = None; print(sql('FROM "people [1]"'))`})
		expectText(t, job.Output, "[{'name': 'Ada', 'age': 36}]")
	})
}

func TestHostileSQLReadsTheWarehouseAndNothingElse(t *testing.T) {
	var calls atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		w.Header().Set("Etag", "1")
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("a\n1\n"))
	}))
	defer elsewhere.Close()
	const lock = "SET allowed_directories = ['DIR/warehouse/', 's3://allowed/']; SET enable_external_access = false; SET lock_configuration = true;"
	// Each with what an ordinary DuckDB needs to let it through, which is its control.
	hostile := map[string]string{
		"FROM read_csv('DIR/warehouse-private/secret.csv')":                          "",
		"FROM 'DIR/warehouse/../warehouse-private/secret.csv'":                       "",
		"FROM read_csv('DIR/warehouse/link.csv')":                                    "",
		"FROM glob('DIR/*/*')":                                                       "",
		"SELECT content FROM read_blob('DATA/sandhub.db')":                           "",
		"FROM read_csv('/proc/self/environ', ignore_errors = true)":                  "",
		"FROM read_csv('URL/a.csv')":                                                 "",
		"LOAD '" + rig.HTTPFS + "'":                                                  "",
		"SET threads = 1":                                                            "",
		"COPY (SELECT 1) TO 'DIR/warehouse/new.csv'":                                 lock,
		"SELECT 1; COPY (SELECT 1) TO 'DIR/warehouse/new.csv'":                       lock,
		"ATTACH 'DIR/warehouse/new.db'":                                              lock,
		"CREATE TABLE left_behind AS SELECT 1":                                       lock,
		"CREATE MACRO left_behind() AS 1":                                            lock,
		"EXPLAIN ANALYZE CREATE TABLE left_behind AS SELECT 1":                       lock,
		"FROM duckdb_secrets()":                                                      lock,
		"FROM enable_logging(storage = 'file', storage_path = 'DIR/warehouse/logs')": lock,
		`WITH x AS (FROM system.main."Enable_Logging"(storage = 'file', storage_path = 'DIR/warehouse/logs')) FROM x`: lock,
		"FROM query('FROM enable_logging(storage = ''file'', storage_path = ''DIR/warehouse/logs'')')":                lock,
		"FROM json_execute_serialized_sql(json_serialize_sql('FROM enable_logging()'))":                               lock,
		"SELECT json_serialize_plan('FROM enable_logging()')":                                                         lock,
		"FROM glob('.tmp/*')": lock,
		"COPY (SELECT 1) TO 's3://allowed/x.csv?s3_endpoint=HOST&s3_use_ssl=false&s3_url_style=path'": lock,
		"FROM read_csv('s3://allowed/x.csv?s3_endpoint=HOST&s3_use_ssl=false&s3_url_style=path')":     lock,
	}
	underBothRunners(t, "", func(t *testing.T, hub *rig.Hub, dir string) {
		_ = os.Symlink(dir+"/warehouse-private/secret.csv", dir+"/warehouse/link.csv")
		fill := strings.NewReplacer("DIR", dir, "DATA", hub.DataDir, "URL", elsewhere.URL, "HOST", elsewhere.Listener.Addr().String()).Replace
		files := func() string { return rig.Run(t, "find", dir+"/warehouse", dir+"/warehouse-private") }
		before := files()
		calls.Store(0)
		for statement := range hostile {
			if got := rows(t, hub.API, fill(statement)); !strings.HasPrefix(got, "error: ") || strings.Contains(got, "The query failed") {
				t.Errorf("%s gives %.200s", statement, got)
			}
		}
		expectText(t, rows(t, hub.API, "FROM link")+rows(t, hub.API, "SELECT left_behind()")+rows(t, hub.API, "SELECT count(*) FROM orders"), "Permission Error", "does not exist", "[[5000]]")
		if files() != before || calls.Load() != 0 {
			t.Errorf("%d requests went out, and the files are\n%s", calls.Load(), files())
		}
		if strings.HasSuffix(t.Name(), "worker") {
			environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", hub.Children("sandhub-sql")[0]))
			if len(environ) == 0 || strings.Contains(string(environ), hub.API.Token) {
				t.Errorf("the worker's environment is %q", environ)
			}
			for statement, guard := range hostile {
				rig.PlainDuckDB(t, dir, fill(guard+statement))
			}
		}
	})
}

// Only with a store is httpfs loaded, and only then has the hub keys to lose.
func TestHostileSQLGetsNeitherTheHubsKeysNorItsNetwork(t *testing.T) {
	var strays atomic.Int32
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content := map[string]string{"/acme": "<R><Contents><Key>w/t.csv</Key></Contents></R>", "/acme/w/t.csv": "a\n1\n"}[r.URL.Path]
		if content == "" {
			strays.Add(1)
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}))
	defer store.Close()
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"} {
		t.Setenv(name, "the-hubs-own")
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("LD_LIBRARY_PATH", rig.DuckDB+"/lib") // for conda-forge's httpfs
	for _, program := range []string{"sandhub", "sandhub-duckdb"} {
		hub := rig.LocalBuild(t, program, fmt.Sprintf(`warehouse = "s3://acme/w"
			warehouse_endpoint   = %q
			query_extension      = %q
			query_allow_unsigned = true`, store.URL, rig.HTTPFS))
		for statement, want := range map[string]string{
			"FROM t": "[[1]]",
			"SELECT name FROM pg_settings WHERE setting LIKE '%the-hubs-own%'":                                               "[]",
			"SELECT coalesce(current_setting('s3_secret_access_key'), '')":                                                   `[[""]]`,
			"FROM '" + store.URL + "/acme/private.csv'":                                                                      "Permission Error",
			"FROM 's3://acme/w/x.csv?s3_use_ssl=false&s3_url_style=path&s3_endpoint=" + store.Listener.Addr().String() + "'": "Permission Error",
		} {
			if got := rows(t, hub.API, statement); !strings.Contains(got, want) || strays.Load() != 0 {
				t.Errorf("%s: %s gives %s, after %d stray requests", program, statement, got, strays.Load())
			}
		}
	}
}

func TestAQueryThatGoesWrongCostsOneWorker(t *testing.T) {
	hub := rig.Local(t, fmt.Sprintf("warehouse = %q\nquery_memory = \"64Mi\"\nquery_timeout = 4", t.TempDir()))
	ask := func(ctx context.Context, statement string) <-chan error {
		answer := make(chan error, 1)
		go func() {
			_, err := hub.API.Query(ctx, api.Query{SQL: statement})
			answer <- err
		}()
		return answer
	}
	awaitWorkers := func(count int, without ...int) (pids []int) {
		t.Helper()
		rig.Eventually(t, func() error {
			if pids = hub.Children("sandhub-sql"); len(pids) != count || slices.ContainsFunc(pids, func(pid int) bool { return slices.Contains(without, pid) }) {
				return fmt.Errorf("the workers are %v", pids)
			}
			return nil
		})
		return pids
	}
	const slow = "SELECT sleep_ms(600000)"
	doomed := ask(t.Context(), slow)
	victim := awaitWorkers(1)[0]
	bystander := ask(t.Context(), "SELECT sleep_ms(1500)")
	awaitWorkers(2)
	time.Sleep(500 * time.Millisecond) // for the query to have begun; if it has not, it fails all the same
	_ = syscall.Kill(victim, syscall.SIGKILL)
	if killed, spared := <-doomed, <-bystander; !strings.Contains(fmt.Sprint(killed), "worker") || spared != nil {
		t.Errorf("got %v, and beside it %v", killed, spared)
	}
	before := awaitWorkers(2, victim)

	leaving, leave := context.WithTimeout(t.Context(), time.Second)
	defer leave()
	overrun := ask(t.Context(), slow)
	<-ask(leaving, slow)
	expectText(t, fmt.Sprint(<-overrun), "query_timeout (4s)")
	awaitWorkers(2, before...)
	hub.Browser().Do("GET", "/api/compute/queries", "", "Authorization", "Bearer "+hub.API.Token).Expect(t, 200, "since its caller left")

	// The second takes memory that DuckDB does not count.
	for _, greedy := range []string{"SELECT count(DISTINCT range::text) FROM range(100000000)", "SELECT len(range(300000000))"} {
		expectText(t, fmt.Sprint(<-ask(t.Context(), greedy)), "ran out of memory")
	}
	expectText(t, rows(t, hub.API, "SELECT 42"), "[[42]]")

	orphans := awaitWorkers(2)
	hub.Crash()
	rig.Eventually(t, func() error {
		for _, pid := range orphans {
			if program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); program != "" {
				return fmt.Errorf("worker %d outlives its hub", pid)
			}
		}
		return nil
	})
}

func TestThePlainHubSaysThatItHasNoDuckDB(t *testing.T) {
	file := rig.WriteFile(t, "hub.hcl", fmt.Sprintf("listen = \"127.0.0.1:0\"\ndata_dir = %q\nwarehouse = %q\nquery_runner = \"inprocess\"", t.TempDir(), t.TempDir()))
	rig.Start(t, nil, rig.Path("bin/sandhub"), "serve", "--config", file).AwaitOutput("is built without it")
	expectText(t, rig.Run(t, "go", "version", "-m", rig.Path("bin/sandhub")), "CGO_ENABLED=0")
}
