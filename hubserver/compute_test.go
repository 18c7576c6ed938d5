package hubserver_test

import (
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func expectRefusal(t *testing.T, err error, status int, words string) {
	t.Helper()
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Status != status || !strings.Contains(refusal.Detail, words) {
		t.Errorf("got %v, want %d with %q", err, status, words)
	}
}

func menuOf(t *testing.T, c *api.Client) (names []string) {
	t.Helper()
	menu, err := c.Menu(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range menu.Profiles {
		names = append(names, p.Name)
	}
	return names
}

func TestATokenIsStoredHashedAndCanBeRevoked(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		issued, _ := h.API.CreateToken(t.Context(), api.TokenSpec{User: " Ada "})
		ada := &api.Client{Endpoint: h.URL, Token: issued.Secret, HTTPClient: h.API.HTTPClient}
		h.Restart()
		files, _ := filepath.Glob(h.DataDir + "/sandhub.db*")
		for _, file := range files {
			if content, _ := os.ReadFile(file); strings.Contains(string(content), issued.Secret) {
				t.Errorf("%s has the secret", file)
			}
		}
		if n, err := ada.PutNotebook(t.Context(), "a", api.NotebookSpec{}); err != nil || n.Owner != "ada" || len(files) == 0 {
			t.Errorf("got %+v, %v", n, err)
		}
		_, err := ada.Sandboxes(t.Context())
		expectRefusal(t, err, 403, "only under /api/compute/")
		for _, path := range []string{"/api/compute/../tokens", "/api/compute/%2e%2e/tokens", "/api/compute%2f../tokens", "/metrics"} {
			if page := h.Browser().Do("GET", path, "", "Authorization", "Bearer "+issued.Secret); page.Status == 200 {
				t.Errorf("a user's token got %s", path)
			}
		}
		_, err = h.API.CreateToken(t.Context(), api.TokenSpec{User: "API"})
		expectRefusal(t, err, 422, "the hub's own token")
		_ = h.API.RevokeToken(t.Context(), issued.ID)
		_, err = ada.Menu(t.Context())
		expectRefusal(t, err, 401, "token")
	})
}

const fiveProfiles = `
max_cost_per_hour = 1
profile "open" { hidden = ["image", "memory"] }
profile "staff" {
  allowed_groups = ["staff"]
  cpu            = 4
}
profile "gpu" { gpu = 1 }
profile "spot" {
  gpu  = 1
  spot = true
}
profile "pad" {
  shared = true
  cpu    = "100m"
  hidden = ["shared"]
}
workshop "intro" { profiles = ["gpu"] }`

func TestTheMenuHasWhatTheCallerMayUse(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		h.Browser().Do("GET", "/api/compute/profiles", "", "Authorization", "token "+hubtest.Token).Expect(t, 200, `"default":"small"`,
			`"costPerHour":0.12,"cpu":"2","memory":"8Gi"`, `"cpu":"4","memory":"16Gi"`, `"cpu":"8","memory":"32Gi"`, `"idleTimeout":1800,"maxRuntime":120`)
	})
	inBubble(t, hubtest.Options{Config: fiveProfiles}, func(t *testing.T, h *hubtest.Hub) {
		ada := h.User("ada")
		if got := menuOf(t, h.User("grace", "staff")); !slices.Equal(got, []string{"open", "staff", "spot", "pad"}) {
			t.Errorf("got %q", got)
		}
		got, _ := ada.Menu(t.Context())
		if open, spot, pad := got.Profiles[0], got.Profiles[1], got.Profiles[2]; open.Memory != nil || open.CPU == nil ||
			math.Abs(spot.CostPerHour-0.36575) > 1e-4 || !pad.Shared || !strings.Contains(pad.Notes[0], "share one interpreter") {
			t.Errorf("got %+v", got)
		}
		for name, words := range map[string]string{"staff": "not on offer", "gpu": "above the hub's max_cost_per_hour"} {
			_, err := ada.PutNotebook(t.Context(), "a", api.NotebookSpec{Profile: &name})
			expectRefusal(t, err, 403, words)
			_, err = ada.SubmitJob(t.Context(), api.JobSpec{Code: "1", Profile: name})
			expectRefusal(t, err, 403, words)
		}
		h.Browser().Login(hubtest.Key).Expect(t, 403, "no profile that you may use")
	})
}

func TestANotebookIsItsOwnersAndEditors(t *testing.T) {
	inBubble(t, hubtest.Options{Config: fiveProfiles}, func(t *testing.T, h *hubtest.Hub) {
		ctx, ada, grace, eve := t.Context(), h.User("ada"), h.User("grace", "staff"), h.User("eve", "staff")
		_, _ = ada.PutNotebook(ctx, "a", api.NotebookSpec{Editors: &[]string{"Grace"}})
		for _, call := range [][2]string{{"GET", ""}, {"PUT", ""}, {"DELETE", ""}, {"POST", "/execute"}, {"POST", "/restart"}, {"POST", "/stop"}, {"POST", "/interrupt"}} {
			h.Browser().Do(call[0], "/api/compute/notebooks/a"+call[1], "{}", "Authorization", "Bearer "+eve.Token).Expect(t, 404)
		}
		h.Browser().Do("POST", "/api/compute/gateway/api/kernels", `{"env": {"KERNEL_NOTEBOOK": "a"}}`, "Authorization", "token "+eve.Token).Expect(t, 404)
		h.Browser().Do("GET", "/api/compute/notebooks", "", "Authorization", "Bearer "+eve.Token).Expect(t, 200, `"items":[]`)
		_, err := eve.SubmitJob(ctx, api.JobSpec{Code: "1", Notebook: "a"})
		expectRefusal(t, err, 404, "no notebook")
		_, err = grace.PutNotebook(ctx, "a", api.NotebookSpec{Editors: &[]string{"eve"}})
		expectRefusal(t, err, 403, "Only the owner")
		expectRefusal(t, grace.DeleteNotebook(ctx, "a"), 403, "Only the owner")

		// The profile is the notebook's, so its owner keeps one that she could not have chosen.
		_, _ = grace.PutNotebook(ctx, "a", api.NotebookSpec{Profile: new("staff")})
		h.Restart()
		n, err := ada.PutNotebook(ctx, "a", api.NotebookSpec{Profile: new("staff"), Metadata: &api.NotebookMetadata{IdleTimeout: 9000}})
		if err != nil || n.Profile.Name != "staff" || n.Unavailable != nil || n.IdleTimeout != 1800 || n.Status != "idle" {
			t.Errorf("got %+v, %v", n, err)
		}
		entries, _ := h.API.Audit(ctx, 0)
		if e := entries[1]; e.Actor != "grace" || e.Target != "a" || e.Detail != "profile from open to staff" {
			t.Errorf("got %+v", e)
		}
		h.Browser().Do("PUT", "/api/compute/notebooks/a", "\uFEFF"+`{"metadata": {"idle_timeout": 300, "kernelspec": {}}}`, "Authorization", "Bearer "+ada.Token).
			Expect(t, 200, `"idleTimeout":300`)
		h.Browser().Do("PUT", "/api/compute/notebooks/a", `{"profil": "open"}`, "Authorization", "Bearer "+ada.Token).Expect(t, 400, "profil")
		expectRunning(t, h, 0)
	})
}

// attach opens the gateway's websocket to the notebook "a".
func attach(t *testing.T, h *hubtest.Hub, token string) *websocket.Conn {
	t.Helper()
	const kernels = "/api/compute/gateway/api/kernels"
	page := h.Browser().Do("POST", kernels, `{"env": {"KERNEL_NOTEBOOK": "a"}}`, "Authorization", "token "+token).Expect(t, 201)
	conn, _, err := websocket.Dial(t.Context(), h.URL+kernels+"/"+strings.Split(page.Body, `"`)[3]+"/channels",
		&websocket.DialOptions{HTTPClient: h.API.HTTPClient, HTTPHeader: http.Header{"Authorization": {"token " + token}}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.CloseNow() })
	return conn
}

func TestWhatAClientHadQueuedDoesNotUndoAStop(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		ctx, ada := t.Context(), h.User("ada")
		for range 30 { // it is a race
			conn := attach(t, h, ada.Token)
			conn.CloseRead(ctx)
			for range 10 { // which wait, since this kernel never answers
				_ = conn.Write(ctx, websocket.MessageText, []byte(`{"header": {"msg_id": "1", "msg_type": "kernel_info_request"}}`))
			}
			expectRunning(t, h, 1)
			_, _ = ada.StopKernel(ctx, "a")
			time.Sleep(time.Second)
			expectRunning(t, h, 0)
		}
	})
}

func TestRevokingATokenEndsItsConnections(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		issued, _ := h.API.CreateToken(t.Context(), api.TokenSpec{User: "ada"})
		closed := attach(t, h, issued.Secret).CloseRead(t.Context())
		if synctest.Wait(); closed.Err() != nil {
			t.Fatal("it ended by itself")
		}
		_ = h.API.RevokeToken(t.Context(), issued.ID)
		if synctest.Wait(); closed.Err() == nil {
			t.Error("it is still open")
		}
	})
}

func TestAnEnvironmentIsRemovedAfterAWeekUnused(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		dir := filepath.Join(h.DataDir, "environments")
		_ = os.MkdirAll(dir, 0o700)
		for name, days := range map[string]int{"old.tar": 8, "old.lock": 8, "cut.tar.partial": 8, "used.tar": 6, "used.lock": 8} {
			file, at := filepath.Join(dir, name), time.Now().AddDate(0, 0, -days)
			if err := errors.Join(os.WriteFile(file, nil, 0o600), os.Chtimes(file, at, at)); err != nil {
				t.Fatal(err)
			}
		}
		time.Sleep(2 * time.Minute)
		if left, _ := filepath.Glob(dir + "/*"); !slices.Equal(left, []string{dir + "/used.lock", dir + "/used.tar"}) {
			t.Errorf("got %q", left)
		}
	})
}

func TestOnlyItsOwnerCancelsAJob(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		ctx, ada := t.Context(), h.User("ada")
		job, _ := ada.SubmitJob(ctx, api.JobSpec{Code: "1"})
		_, err := h.User("eve").CancelJob(ctx, job.ID)
		expectRefusal(t, err, 404, "job")
		expectRunning(t, h, 1)
		if _, err := ada.CancelJob(ctx, job.ID); err != nil {
			t.Fatal(err)
		}
		expectRunning(t, h, 0)
		if j, err := ada.Job(ctx, job.ID, 0); err != nil || j.Reason == nil || j.Reason.Cause != "stopped" {
			t.Errorf("got %+v, %v", j, err)
		}
	})
}

func TestAJobRunsOnceAndItsResultIsKeptForATime(t *testing.T) {
	inBubble(t, hubtest.Options{Config: `job_retention = "1h"`}, func(t *testing.T, h *hubtest.Hub) {
		ctx, ada := t.Context(), h.User("ada")
		for _, size := range []int{96 << 10, 2 << 20} {
			inputs, _ := json.Marshal(strings.Repeat("x", size))
			_, err := ada.SubmitJob(ctx, api.JobSpec{Code: "1", Inputs: inputs})
			expectRefusal(t, err, 413, "as a table")
		}
		failing, _ := ada.SubmitJob(ctx, api.JobSpec{Code: "1"})
		expectRunning(t, h, 1)
		endless, _ := ada.SubmitJob(ctx, api.JobSpec{Command: []string{"x"}, Timeout: 9000})
		expectRunning(t, h, 2)
		h.Stop()
		h.Memory.End(h.Memory.Specs()[0].ID, sandbox.Failure{Cause: sandbox.Exited, ExitCode: 3, Output: strings.Repeat("x", 9000)})
		h.Restart()
		if j, err := ada.Job(ctx, endless.ID, 10*time.Minute); err != nil || j.Reason.Cause != "max-runtime" || j.ExitCode != nil || j.EndedAt.Sub(j.CreatedAt) != 2*time.Minute {
			t.Errorf("got %+v, %v", j, err)
		}
		expectRunning(t, h, 0)
		h.Restart()
		if j, err := ada.Job(ctx, failing.ID, 0); err != nil || *j.ExitCode != 3 || len(j.Output) != 9000 {
			t.Errorf("got %.200v, %v", j, err)
		}
		_, err := h.User("eve").Job(ctx, failing.ID, 0)
		expectRefusal(t, err, 404, "no job")
		time.Sleep(62 * time.Minute)
		_, err = ada.Job(ctx, failing.ID, 0)
		expectRefusal(t, err, 404, "kept for 1h")
	})
}

func TestEverySandboxIsChargedOnce(t *testing.T) {
	const config = admins + `
		spend_limit = 0.3
		cost_rates  = { cpu_core_hour = 0.095 }
		profile "lab" {
		  app            = { command = ["app"] }
		  warm_pool_size = 1
		  max_runtime    = "30m"
		}
		workshop "intro" { profiles = ["lab"] }`
	inBubble(t, hubtest.Options{Config: config}, func(t *testing.T, h *hubtest.Hub) {
		ctx, ada := t.Context(), h.User("ada")
		time.Sleep(time.Hour)
		guest := h.Join()
		_, _ = ada.PutNotebook(ctx, "a", api.NotebookSpec{})
		_, _ = ada.SubmitJob(ctx, api.JobSpec{Code: "1", Notebook: "a"})
		time.Sleep(20 * time.Minute)
		if early, _ := h.API.Usage(ctx, 30); early.Alert != nil {
			t.Errorf("got an alert at %v", early.Spend)
		}
		h.Restart()
		time.Sleep(40 * time.Minute)
		synctest.Wait()

		// At 0.1 an hour: the seat's hour, the job's half, and an hour each for two members of the pool.
		got, _ := h.API.Usage(ctx, 30)
		for kind, want := range map[string]float64{"interactive": 0.1, "scheduled": 0.05, "pool": 0.2} {
			daily := 0.0
			for _, day := range got.Days {
				daily += day.ByKind[kind]
			}
			if math.Abs(got.ByKind[kind]-want) > 1e-4 || math.Abs(daily-want) > 1e-4 {
				t.Errorf("%s cost %v, and %v by day, want %v", kind, got.ByKind[kind], daily, want)
			}
		}
		if own, _ := ada.Usage(ctx, 1); len(got.Sessions) != 4 || len(own.Sessions) != 1 || own.Sessions[0].NotebookID != "a" || own.Alert != nil {
			t.Errorf("got %+v, and for the user %+v", got.Sessions, own)
		}
		root := []string{"Authorization", "Bearer " + hubtest.Token}
		lastHalfHour := "&since=" + time.Now().Add(-30*time.Minute).UTC().Format(time.RFC3339)
		h.Browser().Do("GET", "/api/compute/usage?format=csv"+lastHalfHour, "", root...).Expect(t, 200, ",interactive,"+guest.Seat()+",,intro,lab,", ",,1800.")
		h.Browser().Do("GET", "/api/compute/usage?since=monday", "", root...).Expect(t, 400, "not a date")
		h.Browser().Do("GET", "/metrics", "", root...).Expect(t, 200, "sandhub_spend_over_limit 1")
		admin := loginAsAdmin(t, h)
		admin.Open("/hub/admin").Expect(t, 200, "over the spend_limit of 0.3")
		admin.Open(h.AdminURL+"/hub/admin/usage").Expect(t, 200, "0.3500", "idle pool", guest.Seat())
		expectRunning(t, h, 2)
	})
}
