//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestAFullDiskRefusesNewWorkAndLosesNothing(t *testing.T) {
	disk := t.TempDir()
	rig.Run(t, "mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk)
	t.Cleanup(func() { rig.Run(t, "umount", "--lazy", disk) })
	filler := filepath.Join(disk, "filler")
	// Whatever fills a disk usually goes on, and takes any room that comes free.
	fill := func() {
		t.Helper()
		file, err := os.OpenFile(filler, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if _, err := file.Write(make([]byte, 16<<20)); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("the disk did not fill: %v", err)
		}
	}

	hub := rig.LocalIn(t, "sandhub", filepath.Join(disk, "data"), fmt.Sprintf(`
		admins = ["ada"]
		profile "lab" {
		  app = { command = ["busybox", "httpd", "-f", "-p", "127.0.0.1:{port}", "-h", %q], strip_prefix = true }
		}
		workshop "intro" { profiles = ["lab"] }`, filepath.Dir(rig.WriteFile(t, "index.html", "hello"))))
	join := func() *hubtest.Browser {
		b := hub.Browser()
		b.Login(hubtest.Key)
		b.Await().Expect(t, 200, "hello")
		return b
	}
	stays, leaves, stopped := join(), join(), join()
	ids := map[string]string{}
	for _, s := range hub.Sandboxes() {
		ids[s.Owner] = s.ID
	}
	ctx, user := t.Context(), hub.User("ada")

	expectRefusals := func() {
		t.Helper()
		fill()
		hub.Browser().Login(hubtest.Key).Expect(t, http.StatusInsufficientStorage, "disk is full")
		stays.Post("/hub/restart", nil).Expect(t, http.StatusInsufficientStorage, "disk is full")
		for what, err := range map[string]error{
			"a profile":  errorOf(hub.API.PutProfile(ctx, "new", api.ProfileSpec{})),
			"a workshop": errorOf(hub.API.PutWorkshop(ctx, "new", api.WorkshopSpec{Profiles: []string{"lab"}})),
			"a token":    errorOf(hub.API.CreateToken(ctx, api.TokenSpec{User: "bob"})),
			"a notebook": errorOf(user.PutNotebook(ctx, "new", api.NotebookSpec{})),
			"a job":      errorOf(user.SubmitJob(ctx, api.JobSpec{Command: []string{"true"}})),
		} {
			if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Status != http.StatusInsufficientStorage || !strings.Contains(refusal.Detail, "disk is full") {
				t.Errorf("%s got %#v", what, err)
			}
		}
		stays.Open(stays.Prefix).Expect(t, 200, "hello")
	}
	expectRefusals()
	hub.AwaitOutput("the data disk is full")

	leaves.Post("/hub/logout", nil).Expect(t, 200)
	fill()
	if _, err := hub.API.StopSandbox(ctx, ids[stopped.Seat()]); err != nil {
		t.Fatal(err)
	}
	fill()
	admin := hub.Browser()
	admin.Client.Transport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { // for admin.localhost
		return net.Dial("tcp", strings.TrimPrefix(hub.URL, "http://"))
	}}
	admin.Post("/hub/login", url.Values{"username": {"ada"}, "key": {hubtest.AdminKey}}).Expect(t, 200, "Recent failures")
	ended := func() (sessions []api.Session) {
		rig.Eventually(t, func() error {
			usage, err := hub.API.Usage(ctx, 1)
			sessions = slices.DeleteFunc(usage.Sessions, func(s api.Session) bool { return s.EndedAt == nil })
			if err != nil || len(sessions) != 2 {
				return fmt.Errorf("the ended sessions are %v (%w)", sessions, err)
			}
			return nil
		})
		return sessions
	}
	before := ended()

	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		hub.Stop(signal)
		fill()
		hub.Resume()
		hub.AwaitHealth()
		expectRefusals()
	}

	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	join()
	stays.Open(stays.Prefix).Expect(t, 200, "hello")
	if after := ended(); !slices.EqualFunc(before, after, func(a, b api.Session) bool { return a.Sandbox == b.Sandbox && a.EndedAt.Equal(*b.EndedAt) }) {
		t.Errorf("the usage was %v, and is %v", before, after)
	}
	for seat, want := range map[string]string{leaves.Seat(): "logged out", stopped.Seat(): "through the API"} {
		if s, err := hub.API.Sandbox(ctx, ids[seat]); err != nil || s.Reason == nil || !strings.Contains(s.Reason.Detail, want) {
			t.Errorf("%s ended with %+v (%v), want %q", seat, s.Reason, err, want)
		}
	}
	if log, err := hub.API.Audit(ctx, 0); !slices.ContainsFunc(log, func(e api.AuditEntry) bool { return e.Action == "stop" }) {
		t.Errorf("the audit log has no stop: %v (%v)", log, err)
	}
	if info, err := os.Stat(filepath.Join(hub.DataDir, "reserve")); err != nil || info.Size() != 4<<20 {
		t.Errorf("the reserve is not whole again: %v, %v", info, err)
	}
}

func errorOf[T any](_ T, err error) error { return err }
