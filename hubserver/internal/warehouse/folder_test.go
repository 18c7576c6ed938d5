package warehouse

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/query"
)

func TestAFolderThatWouldGiveWrongRowsIsAProblemOfItsOwn(t *testing.T) {
	dir := t.TempDir()
	for _, file := range []string{
		"private/a.csv", "w/plain/a.csv", "w/partly/y=1/a.csv",
		"w/delta/a.parquet", "w/delta/_delta_log/0.json", "w/iceberg/data/a.parquet", "w/iceberg/metadata/v1.metadata.json",
	} {
		_, _ = os.MkdirAll(filepath.Dir(dir+"/"+file), 0o700), os.WriteFile(dir+"/"+file, nil, 0o600)
	}
	for link, target := range map[string]string{"latest": "plain", "outside": "../private", "partly/y=2": "../plain", "plain/.old": "../partly"} {
		_ = os.Symlink(target, dir+"/w/"+link)
	}
	w, err := OnDisk(dir+"/w", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	req := query.Request{SQL: "SHOW TABLES"}
	if _, err := Open(t.Context(), w, &req); err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, table := range req.Tables {
		got[table.Name] = fmt.Sprint(table.Files, table.Problem)
	}
	for name, want := range map[string]string{
		"plain": "/w/plain/a.csv]", "latest": "/w/latest/a.csv]", "outside": "escapes", "partly": "link to a folder", "delta": "deleted rows", "iceberg": "deleted rows",
	} {
		if !strings.Contains(got[name], want) {
			t.Errorf("%s: got %q, want %q", name, got[name], want)
		}
	}
}

func TestAWarehousesOwnPathIsNoPartition(t *testing.T) {
	dir := t.TempDir() + "/env=prod"
	_ = os.Mkdir(dir, 0o700)
	if _, err := OnDisk(dir, t.TempDir()); !strings.Contains(fmt.Sprint(err), "partition") {
		t.Errorf("got %v", err)
	}
}
