package hubserver_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/oauth2/google"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/runner/process"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// googleStandIn answers for Google's token services, and lets loopback through.
type googleStandIn struct {
	http.RoundTripper
	down           atomic.Bool
	hangs, givenUp atomic.Bool
	hanging        atomic.Int32
	testOver       <-chan struct{}
	exchanges      atomic.Int32
}

func (g *googleStandIn) RoundTrip(r *http.Request) (*http.Response, error) {
	token := "wide"
	switch {
	case r.URL.Hostname() == "127.0.0.1":
		return g.RoundTripper.RoundTrip(r)
	case r.URL.Host == "sts.googleapis.com" && g.hangs.Load():
		g.hanging.Add(1)
		select {
		case <-r.Context().Done():
			g.givenUp.Store(true)
		case <-g.testOver:
		}
		return nil, io.ErrUnexpectedEOF
	case r.URL.Host == "sts.googleapis.com" && g.down.Load():
		return nil, io.ErrUnexpectedEOF
	case r.URL.Host == "sts.googleapis.com":
		token = fmt.Sprint("narrow-", g.exchanges.Add(1))
	}
	body := fmt.Sprintf(`{"access_token": %q, "expires_in": 3600}`, token)
	return &http.Response{StatusCode: 200, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func standInForGoogle(t *testing.T) *googleStandIn {
	standIn := &googleStandIn{RoundTripper: http.DefaultTransport, testOver: t.Context().Done()}
	http.DefaultTransport = standIn
	t.Cleanup(func() { http.DefaultTransport = standIn.RoundTripper })
	dir := t.TempDir()
	_ = os.WriteFile(dir+"/hub.json", []byte(`{"type": "authorized_user", "refresh_token": "r"}`), 0o600)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", dir+"/hub.json")
	return standIn
}

func TestAHangingTokenServiceHoldsUpOnlyThoseWhoNeedIt(t *testing.T) {
	standIn := standInForGoogle(t)
	standIn.hangs.Store(true)
	h := hubtest.Start(t, hubtest.Options{Runner: newFolders(t), Config: `
		warehouse        = "gs://acme/warehouse"
		vend_credentials = true
		max_starts       = 2
		profile "lab" { egress = ["storage.googleapis.com"] }
		profile "kernels" {
		  egress         = ["storage.googleapis.com"]
		  warm_pool_size = 1
		}
		profile "offline" {}
		workshop "intro" { profiles = ["lab"] }
		workshop "next-door" {
		  key      = "next-door"
		  profiles = ["offline"]
		}`})
	until := func(reached func() bool) {
		for !reached() && !standIn.givenUp.Load() {
			time.Sleep(time.Millisecond)
		}
	}
	var waiting sync.WaitGroup
	defer waiting.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	until(func() bool { all := h.Sandboxes(); return len(all) == 1 && all[0].State == api.StateRunning })
	ada, spec := h.User("ada"), api.NotebookSpec{Profile: new("kernels")}
	_, _ = ada.PutNotebook(ctx, "a", spec)
	waiting.Go(func() { _, _ = ada.RestartKernel(ctx, "a") })
	for range 2 {
		waiting.Go(func() { h.Browser().Login(hubtest.Key) })
	}
	until(func() bool { return standIn.hanging.Load() == 3 })

	b := h.Browser()
	b.Login("next-door")
	if b.Await().Expect(t, 200); standIn.givenUp.Load() {
		t.Fatal("a login waited for others' credentials")
	}
	if _, err := ada.PutNotebook(ctx, "a", spec); err != nil || standIn.givenUp.Load() {
		t.Errorf("an edit, and everybody's behind it, waited for a kernel's credential: %v", err)
	}
}

func TestGooglesLibraryFindsASeatsCredentialOrNone(t *testing.T) {
	standIn, dir := standInForGoogle(t), t.TempDir()
	runner, err := process.New(dir+"/sandboxes", slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()
	h := hubtest.Start(t, hubtest.Options{Runner: runner, Config: `
		warehouse        = "gs://acme/warehouse"
		vend_credentials = true
		profile "lab" { egress = ["storage.googleapis.com"] }
		workshop "intro" { profiles = ["lab"] }`})

	standIn.down.Store(true)
	guest := h.Join()
	box := h.Sandboxes()[0]
	defer func() { _ = runner.Stop(t.Context(), box.ID) }()
	guest.Open("/hub/home").Expect(t, 200, "could not be given access")
	file := filepath.Join(dir, "sandboxes", box.ID, "tmp/.sandhub/google.json")
	if _, err := os.Stat(file); err == nil || box.Credential.Error == "" || box.Credential.ExpiresAt != nil {
		t.Errorf("after a failure, got %+v, %v", box.Credential, err)
	}

	standIn.down.Store(false)
	for _, want := range []string{"narrow-1", "narrow-2"} {
		_, _ = h.API.RenewCredential(t.Context(), box.ID)
		content, _ := os.ReadFile(file)
		found, err := google.CredentialsFromJSONWithType(t.Context(), content, google.ExternalAccount)
		if err != nil {
			t.Fatal(err)
		}
		if token, err := found.TokenSource.Token(); err != nil || token.AccessToken != want {
			t.Errorf("got %+v, %v", token, err)
		}
	}
	_ = os.WriteFile(filepath.Join(filepath.Dir(file), "secret"), []byte("a guess"), 0o600)
	content, _ := os.ReadFile(file)
	found, _ := google.CredentialsFromJSONWithType(t.Context(), content, google.ExternalAccount)
	if token, err := found.TokenSource.Token(); !strings.Contains(fmt.Sprint(err), "invalid_grant") {
		t.Errorf("a wrong secret got %+v, %v", token, err)
	}
}
