//go:build e2e

package rig

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sandhub/sandhub/hubserver/api"
)

// Python is a folder with JupyterLab, ipykernel, uv and the usual libraries.
var Python = filepath.Join(os.Getenv("TESTBED_TOOLS"), "jupyter")

// WithPython is the PATH of a program that is to find those.
var WithPython = "PATH=" + Python + "/bin:" + os.Getenv("PATH")

// PythonImage returns the name of an image with that folder, which it makes once for each testbed.
func PythonImage(t testing.TB) string {
	t.Helper()
	const name = "testbed/jupyter"
	// busybox, this machine's C library, and conda's folder where it expects to be.
	Run(t, "sh", "-ec", `
		! docker image inspect "$2" >/dev/null 2>&1 || exit 0
		cp -a "$TESTBED_DIR/image/." "$1"; mkdir -p "$1${0%/*}"; chmod 755 "$1"
		for lib in c m dl rt util pthread resolv; do cp -L --parents /lib*/ld-linux* /lib/*-linux-gnu/lib$lib.so.* "$1"; done
		tar -c --exclude="${0#/}/include" --exclude='*.a' --exclude='*.map' --exclude=tests -C "$1" . -C / "${0#/}" |
			docker import --change "ENV PATH=$0/bin:/bin" - "$2"`, Python, t.TempDir(), name)
	return name
}

// Cell runs code that must succeed, and returns its text.
func Cell(t testing.TB, c *api.Client, notebook, code string) string {
	t.Helper()
	text, last := TryCell(t, c, notebook, code)
	if last.Status != "ok" {
		t.Fatalf("%s\nended as %+v:\n%s", code, last, text)
	}
	return text
}

// TryCell returns what a cell printed, its result and its error as text, and its last line.
func TryCell(t testing.TB, c *api.Client, notebook, code string) (string, api.Output) {
	t.Helper()
	var text strings.Builder
	last, err := c.Execute(t.Context(), notebook, code, func(o api.Output) {
		text.WriteString(o.Text + strings.Trim(string(o.Data["text/plain"]), `"`) + o.ErrorName + o.ErrorValue)
	})
	if err != nil {
		t.Fatalf("%s\ngave %v", code, err)
	}
	return strings.TrimSpace(text.String()), last
}

// An Index offers the wheels greeting 1.0 and 2.0, which both need punctuation.
type Index struct {
	URL string

	// Stall, if set, is called before a wheel is served.
	Stall atomic.Pointer[func(*http.Request)]
}

// NewIndex serves on a listener until the test ends.
func NewIndex(t testing.TB, listener net.Listener) *Index {
	index := &Index{URL: "http://" + listener.Addr().String() + "/simple"}
	const greeting = "import punctuation\ntext = 'hello %s' + punctuation.mark"
	wheels := map[string][]byte{
		"greeting-1.0":    wheel("greeting", "1.0", "Requires-Dist: punctuation\n", fmt.Sprintf(greeting, "one")),
		"greeting-2.0":    wheel("greeting", "2.0", "Requires-Dist: punctuation\n", fmt.Sprintf(greeting, "two")),
		"punctuation-1.0": wheel("punctuation", "1.0", "", "mark = '!'"),
	}
	const suffix = "-py3-none-any.whl"
	mux := http.NewServeMux()
	mux.HandleFunc("/simple/{name}/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		for file := range wheels {
			if strings.HasPrefix(file, r.PathValue("name")+"-") {
				_, _ = fmt.Fprintf(w, `<a href="/files/%s">%[1]s</a>`, file+suffix)
			}
		}
	})
	mux.HandleFunc("/files/{file}", func(w http.ResponseWriter, r *http.Request) {
		if stall := index.Stall.Load(); stall != nil {
			(*stall)(r)
		}
		_, _ = w.Write(wheels[strings.TrimSuffix(r.PathValue("file"), suffix)])
	})
	server := &http.Server{Handler: mux}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return index
}

func wheel(name, version, requires, source string) []byte {
	var packed bytes.Buffer
	w, info := zip.NewWriter(&packed), name+"-"+version+".dist-info/"
	for _, file := range [][2]string{
		{name + ".py", source},
		{info + "METADATA", fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n%s", name, version, requires)},
		{info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"},
		{info + "RECORD", name + ".py,,\n" + info + "METADATA,,\n" + info + "WHEEL,,\n" + info + "RECORD,,\n"},
	} {
		entry, _ := w.Create(file[0])
		_, _ = entry.Write([]byte(file[1]))
	}
	_ = w.Close()
	return packed.Bytes()
}

// DuckDB is a folder with MinIO, DuckDB's httpfs, and a Python that has DuckDB.
var DuckDB = filepath.Join(os.Getenv("TESTBED_TOOLS"), "duckdb")

// HTTPFS is the path of that extension.
var HTTPFS = DuckDB + "/duckdb/extensions/v1.5.1/linux_" + runtime.GOARCH + "/httpfs.duckdb_extension"

// PlainDuckDB runs statements in an ordinary DuckDB, in a folder that is also its home, and returns the last one's rows.
func PlainDuckDB(t testing.TB, dir, statements string) string {
	t.Helper()
	return Run(t, "env", "-C", dir, "-i", "HOME="+dir, DuckDB+"/bin/python", "-c", `import duckdb, sys
db = duckdb.connect(config={"autoinstall_known_extensions": False, "allow_unsigned_extensions": True})
db.execute(f"LOAD '{sys.argv[1]}'")
print(db.execute(sys.argv[2]).fetchall())`, HTTPFS, statements)
}
