package hubserver_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/oauth2/google"

	"github.com/sandhub/sandhub/internal/hubtest"
	"github.com/sandhub/sandhub/internal/process"
)

// googleStandIn answers for Google's token services, and lets loopback through.
type googleStandIn struct {
	http.RoundTripper
	down      atomic.Bool
	exchanges atomic.Int32
}

func (g *googleStandIn) RoundTrip(r *http.Request) (*http.Response, error) {
	token := "wide"
	switch {
	case r.URL.Hostname() == "127.0.0.1":
		return g.RoundTripper.RoundTrip(r)
	case r.URL.Host == "sts.googleapis.com" && g.down.Load():
		return nil, io.ErrUnexpectedEOF
	case r.URL.Host == "sts.googleapis.com":
		token = fmt.Sprint("narrow-", g.exchanges.Add(1))
	}
	body := fmt.Sprintf(`{"access_token": %q, "expires_in": 3600}`, token)
	return &http.Response{StatusCode: 200, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func TestGooglesLibraryFindsASeatsCredentialOrNone(t *testing.T) {
	standIn := &googleStandIn{RoundTripper: http.DefaultTransport}
	http.DefaultTransport = standIn
	t.Cleanup(func() { http.DefaultTransport = standIn.RoundTripper })
	dir := t.TempDir()
	_ = os.WriteFile(dir+"/hub.json", []byte(`{"type": "authorized_user", "refresh_token": "r"}`), 0o600)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", dir+"/hub.json")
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
