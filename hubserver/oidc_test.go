package hubserver_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func TestSigningInWithOIDC(t *testing.T) {
	provider, err := mockoidc.Run()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = provider.Shutdown() }()
	h := hubtest.Start(t, hubtest.Options{Loopback: true, OIDCClientSecret: provider.ClientSecret, Config: menu + fmt.Sprintf(`
		oidc {
		  issuer       = %q
		  client_id    = %q
		  scopes       = ["email", "groups"]
		  admin_groups = ["teachers"]
		  workshop     = "intro"
		}`, provider.Issuer(), provider.ClientID)})
	browser := func(subject string, groups ...string) *hubtest.Browser {
		provider.QueueUser(&mockoidc.MockUser{Subject: subject, Email: subject + "@example.org", Groups: groups})
		b := hubtest.NewBrowser(t, h.URL)
		b.Client.Transport = &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, strings.Replace(address, "admin.localhost", "127.0.0.1", 1))
		}}
		return b
	}
	signIn := url.Values{"oidc": {"1"}}

	laptop := browser("grace", "staff")
	laptop.Post("/hub/login", signIn).Expect(t, 200, `value="staff"`)
	own := laptop.Post("/hub/join", url.Values{"profile": {"staff"}}).Expect(t, 200, "Terminal").URL.Path
	h.Restart()
	open, _ := dialSocket(t, laptop, h.URL+own+"terminal", h.URL)
	expectEcho(t, open)
	if again := browser("grace", "staff").Post("/hub/login", signIn).Expect(t, 200, "Terminal").URL.Path; again != own || !strings.HasPrefix(own, "/user/guest-") {
		t.Errorf("the same person got %s and %s", own, again)
	}
	laptop.Do("GET", own, "").Expect(t, 401)
	if _, _, err := open.Read(t.Context()); err == nil {
		t.Error("the earlier browser keeps its terminal")
	}

	student := browser("alan")
	student.Post("/hub/login", signIn).Expect(t, 200, "Choose")
	student.Post("/hub/join", url.Values{"profile": {"staff"}}).Expect(t, 403)
	browser("alan").Open(h.AdminURL+"/hub/oidc").Expect(t, 403, "none of the admin groups")

	teacher := browser("edsger", "teachers")
	provider.QueueUser(&mockoidc.MockUser{Subject: "edsger", Groups: []string{"teachers"}})
	teacher.Post("/hub/login", signIn).Expect(t, 200, "Recent failures", "grace@example.org")
	if all := h.Sandboxes(); len(all) != 1 {
		t.Errorf("got %+v", all)
	}

	// A callback that this browser did not ask for logs nobody in.
	attacker := browser("mallory")
	attacker.Client.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
		if strings.Contains(r.URL.Path, "callback") {
			return http.ErrUseLastResponse
		}
		return nil
	}
	hubtest.NewBrowser(t, h.URL).Open(attacker.Post("/hub/login", signIn).Header.Get("Location")).Expect(t, 403, "did not work")
}
