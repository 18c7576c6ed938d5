package host

import (
	"cmp"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/setup/hostspec"
)

// fakeSQL takes the word "signed" for DuckDB's signature.
const fakeSQL = `case $1 in
duckdb-version) echo v9.8.7 ;;
check-extension) [ "${2##*/}" = httpfs.duckdb_extension ] && [ "$(cat "$2")" = signed ] ;;
esac`

func withWarehouse(t *testing.T, settings string) *machine {
	t.Helper()
	m, err := completed("url = \"http://lab.test\"\n" + settings)
	if err != nil {
		t.Fatal(err)
	}
	m.sqlBinary = filepath.Join(onlyPrograms(t, map[string]string{"sandhub-sql": fakeSQL}), "sandhub-sql")
	return m
}

func TestOnlyASignedExtensionIsInstalled(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("set-up gives its files to root")
	}
	m, path := withWarehouse(t, `warehouse = "s3://acme/warehouse"`), filepath.Join(t.TempDir(), "httpfs.duckdb_extension")
	for _, served := range []string{"signed", "forged"} {
		mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/extensions.duckdb.org/v9.8.7/linux_"+runtime.GOARCH+"/httpfs.duckdb_extension.gz" {
				http.NotFound(w, r)
				return
			}
			packed := gzip.NewWriter(w)
			_, _ = packed.Write([]byte(served))
			_ = packed.Close()
		}))
		m.spec.Mirror = mirror.URL
		err := m.installExtension(t.Context(), path)
		mirror.Close()
		installed, _ := os.ReadFile(path)
		if left, _ := os.ReadDir(filepath.Dir(path)); (err == nil) != (served == "signed") || string(installed) != "signed" || len(left) != 1 {
			t.Errorf("one that is %s gives %v, and leaves %q in %v", served, err, installed, left)
		}
	}
}

func TestWhatAWarehouseLacksIsFoundBeforeAnyChange(t *testing.T) {
	const inStore = "warehouse = \"s3://acme/warehouse\"\n"
	for _, c := range []struct{ settings, program, want string }{
		{inStore, "/no/sandhub-sql", "A warehouse needs sandhub-sql"},
		{inStore, "/etc/passwd", "does not run here"},
		{inStore + `query_runner = "inprocess"`, "", "built without it"},
		{inStore + `query_extension = "/no/httpfs.duckdb_extension"`, "", "not a file that the hub can see"},
		{inStore + `query_extension = "/etc/passwd"`, "", "query_extension is refused"},
	} {
		m := withWarehouse(t, c.settings)
		m.sqlBinary = cmp.Or(c.program, m.sqlBinary)
		if err := m.checkWarehouse(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gives %v, want %q", c.settings, err, c.want)
		}
	}
	for folder, want := range map[string]string{"data": "not a whole path", `/srv/a\nUser=root`: "control character"} {
		if _, err := completed("url = \"http://a\"\nwarehouse = \"" + folder + `" # here`); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", folder, err, want)
		}
	}
}

func TestTheHubsCloudCredentialsAreInNoFileThatOthersRead(t *testing.T) {
	m := withWarehouse(t, `warehouse = "gs://acme/warehouse"`)
	m.spec.Secrets.Cloud = hostspec.Cloud{GoogleCredentials: "{\n\"type\": \"hush\"}", AzureClientSecret: "hush"}
	files, err := m.sandhubFiles()
	if err != nil {
		t.Fatal(err)
	}
	written := map[string]string{}
	for _, f := range files {
		if written[f.path] = string(f.content); strings.Contains(written[f.path], "hush") && f.mode&0o007 != 0 {
			t.Errorf("anybody can read %s", f.path)
		}
	}
	env := written[hubEnvFile]
	if !strings.Contains(env, `GOOGLE_APPLICATION_CREDENTIALS="`+googleFile) || !strings.Contains(env, `AZURE_CLIENT_SECRET="hush"`) ||
		strings.Contains(env, "AWS_") || written[googleFile] != m.spec.Secrets.Cloud.GoogleCredentials {
		t.Errorf("got %q", written)
	}
	for cloud, want := range map[hostspec.Cloud]string{
		{AWSAccessKeyID: "a"}: "half of a key", {AzureTenantID: "a", AzureClientID: "b"}: "part of a credential", {GoogleCredentials: "key.json"}: "not its path",
	} {
		if err := m.spec.Check(hostspec.Secrets{Cloud: cloud}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %q", cloud, err, want)
		}
	}
}
