package hubserver_test

import (
	"database/sql"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// loadDump returns a new data folder whose database is a dump's.
func loadDump(t *testing.T, file string) string {
	t.Helper()
	dump, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	db, err := sql.Open("sqlite", filepath.Join(dir, store.FileName))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(string(dump)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestADatabaseOfFormat1OpensWhole(t *testing.T) {
	const (
		seat, running = "guest-9bacec139c45", "676c662bd855"
		seatCookie    = "sandhub-seat=2IAVQ6X7UNQONSSL2OZPKYR76O"
		adminCookie   = "sandhub-admin=DQMAFINCISST6CX3K633JDFATV"
		graceToken    = "sandhub_TTWDVUG2YVTGIV425RXSLJYSIK"
	)
	inBubble(t, hubtest.Options{Config: admins}, func(t *testing.T, h *hubtest.Hub) {
		h.Stop()
		time.Sleep(4 * time.Minute) // a bubble's clock starts where the dump's did
		h.DataDir = loadDump(t, "testdata/version1.sql")
		if err := h.Memory.Start(t.Context(), sandbox.Spec{ID: running, Port: 8888}); err != nil {
			t.Fatal(err)
		}
		h.Restart()
		expectRunning(t, h, 1)

		h.Browser().Open("/user/"+seat+"/", "Cookie", seatCookie).Expect(t, 200, running)
		h.Browser().Open(h.AdminURL+"/hub/admin", "Cookie", adminCookie).Expect(t, 200, seat)
		get := func(token, path string, want ...string) {
			t.Helper()
			h.Browser().Do("GET", "/api/"+path, "", "Authorization", "Bearer "+token).Expect(t, 200, want...)
		}
		get(hubtest.Token, "profiles/lab", `"version":"07d9c5737d28"`, `"memory":"512Mi"`, `"TZ":"UTC"`, `"egress":["*.example.org:443"]`)
		get(hubtest.Token, "workshops/intro", `"seats":30`, `"closesAt":"2000-01-03T00:00:00Z"`)
		get(hubtest.Token, "sandboxes/"+running, `"state":"running"`, `"drift":null`)
		get(hubtest.Token, "sandboxes/515333d5b1fd", `"cause":"seat-deleted"`, `"endedAt":"2000-01-01T00:01:00Z"`)
		get(hubtest.Token, "tokens/irolymgeq5xt", `"groups":["staff"]`)
		get(hubtest.Token, "audit", `"actor":"admin ada"`, `"action":"put notebook"`)
		get(hubtest.Token, "compute/usage", `"sandbox":"`+running, `"sandbox":"515333d5b1fd"`, `"kind":"scheduled","user":"grace"`, `"seconds":60,"cost":0.001375`)
		get(graceToken, "compute/notebooks/report", `"owner":"grace"`, `"workspace":true`)
		get(graceToken, "compute/notebooks/report/queries", `"statement":"SELECT 42"`, `"cell":"c1"`)
		get(graceToken, "compute/jobs/job-08d19d781764", `"exitCode":3`, `"output":"last words\n"`)

		h.Join()
		expectRunning(t, h, 2)

		h.Stop()
		db, err := store.Open(h.DataDir, slog.Default())
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		if db.HubID != "e45ecd85" || db.Secret[0] != 0x4f {
			t.Errorf("the hub's id or secret has changed: it is %s", db.HubID)
		}
	})
}
