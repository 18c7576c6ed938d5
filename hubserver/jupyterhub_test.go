package hubserver_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/sandbox"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

// An ordec does to the hub what ORDeC does, from its environment alone.
type ordec struct {
	h   *hubtest.Hub
	id  string
	env map[string]string
}

func newOrdec(h *hubtest.Hub, spec sandbox.Spec) ordec {
	_, env := spec.Bind(sandbox.Places{Host: "0.0.0.0", Port: spec.Port})
	return ordec{h, spec.ID, env}
}

func (o ordec) get(name string) string { return o.env["JUPYTERHUB_"+name] }

func (o ordec) authorizeURL() string {
	return o.get("HOST") + o.get("BASE_URL") + "hub/api/oauth2/authorize?" + url.Values{
		"client_id": {o.get("CLIENT_ID")}, "redirect_uri": {o.get("OAUTH_CALLBACK_URL")}, "response_type": {"code"}, "state": {"a b&c"},
	}.Encode()
}

func (o ordec) exchange(code string) hubtest.Page {
	return callGateway(o.h, o.id, "POST", o.get("API_URL")+"/oauth2/token", url.Values{
		"grant_type": {"authorization_code"}, "code": {code}, "redirect_uri": {o.get("OAUTH_CALLBACK_URL")},
		"client_id": {o.get("CLIENT_ID")}, "client_secret": {o.get("API_TOKEN")},
	}.Encode(), "Content-Type", "application/x-www-form-urlencoded")
}

func (o ordec) user(token string) hubtest.Page {
	return callGateway(o.h, o.id, "GET", o.get("API_URL")+"/user", "", "Authorization", "token "+token)
}

func (o ordec) report(at time.Time) hubtest.Page {
	body := fmt.Sprintf(`{"servers":{"":{"last_activity":%q}},"last_activity":%[1]q}`, at.UTC().Format("2006-01-02T15:04:05.000000+00:00"))
	return callGateway(o.h, o.id, "POST", o.get("ACTIVITY_URL"), body, "Authorization", "token "+o.get("API_TOKEN"))
}

func TestAnAppLogsItsOwnerInByOAuth(t *testing.T) {
	config := `url = "http://lab.example.org/base/"` + strings.Replace(lab, "command =", `port = 8100, start_path = "/app.html#course=intro", command =`, 1)
	inBubble(t, withApp(config, describeRequest), func(t *testing.T, h *hubtest.Hub) {
		owner := h.Browser()
		landed := owner.Login(hubtest.Key).Expect(t, 200, "Cookie: jupyterhub-session-id=")
		stranger := h.Join()
		app, other := newOrdec(h, h.Memory.Specs()[0]), newOrdec(h, h.Memory.Specs()[1])
		prefix := "/base" + owner.Prefix
		if landed.URL.String() != "http://lab.example.org"+prefix+"app.html#course=intro" || app.get("SERVICE_URL") != "http://0.0.0.0:8100"+prefix {
			t.Fatalf("landed on %s, with %v", landed.URL, app.env)
		}
		if version := callGateway(h, app.id, "GET", app.get("API_URL"), "").Expect(t, 200).Header.Get("X-JupyterHub-Version"); version != "5.4.3" {
			t.Errorf("the version is %q", version)
		}

		authorize := "http://lab.example.org" + app.authorizeURL()
		stranger.Open(authorize).Expect(t, 403)
		owner.Open(strings.Replace(authorize, "oauth_callback", "elsewhere", 1)).Expect(t, 400)
		code := func() string {
			back := owner.Open(authorize).URL
			if back.Path != prefix+"oauth_callback" || back.Query().Get("state") != "a b&c" {
				t.Fatalf("came back to %s", back)
			}
			return back.Query().Get("code")
		}
		other.exchange(code()).Expect(t, 400)
		once := code()
		var grant struct {
			Token string `json:"access_token"`
		}
		_ = json.Unmarshal([]byte(app.exchange(once).Expect(t, 200).Body), &grant)
		app.exchange(once).Expect(t, 400)

		app.user(grant.Token).Expect(t, 200, `"name":"`+app.get("USER")+`"`, `"scopes":`+app.get("OAUTH_ACCESS_SCOPES"))
		app.user("wrong").Expect(t, 403)
		other.user(grant.Token).Expect(t, 403)
		owner.Do("GET", "/api/sandboxes", "", "Authorization", "token "+grant.Token).Expect(t, 401)
		owner.Open("/hub/logout", "Referer", landed.URL.String())
		app.user(grant.Token).Expect(t, 403)
	})
}

func TestTheLinksOfJupyterHubsApps(t *testing.T) {
	inBubble(t, withApp(lab, describeRequest), func(t *testing.T, h *hubtest.Hub) {
		b := h.Browser()
		const link = "/hub/user-redirect/lab/tree?x=1"
		b.Open(link).Expect(t, 200, `name="next" value="`+link)
		b.Post("/hub/login", url.Values{"key": {hubtest.Key}, "next": {link}}).Expect(t, 200, "/lab/tree?x=1 ")
		b.Login("")
		b.Open("/hub"+b.Prefix+"x").Expect(t, 200, "GET "+b.Prefix+"x ")
		b.Open("/hub/logo").Expect(t, 200, "<svg")
		h.Memory.End(h.Memory.Specs()[0].ID, sandbox.Failure{Cause: sandbox.Exited})
		b.Open("/hub/spawn")
		b.Await().Expect(t, 200)
		if page := h.Browser().Post("/hub/login", url.Values{"key": {hubtest.Key}, "next": {"https://evil.example/"}}); page.URL.Host != "127.0.0.1:8000" {
			t.Errorf("went on to %s", page.URL)
		}
	})
}

func TestReportsAndABusyKernelAreActivity(t *testing.T) {
	var busy atomic.Bool
	app := func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/api/kernels") && busy.Load() {
			_, _ = io.WriteString(w, `[{"execution_state": "idle"}, {"execution_state": "busy"}]`)
		}
	}
	inBubble(t, withApp(lab, app), func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		app := newOrdec(h, h.Memory.Specs()[0])
		for range 3 {
			time.Sleep(time.Hour)
			app.report(time.Now().Add(24*time.Hour)).Expect(t, 200) // the future counts as now
		}
		last := time.Now()
		busy.Store(true)
		time.Sleep(88 * time.Minute)
		h.Restart() // the new hub has had no report when the time is up
		time.Sleep(152 * time.Minute)
		expectRunning(t, h, 1)

		// The app is believed over the autosaves of a forgotten tab.
		busy.Store(false)
		for range 20 {
			time.Sleep(5 * time.Minute)
			b.Do("PUT", b.Prefix+"autosave", "")
			app.report(last)
		}
		expectRunning(t, h, 0)
	})
}

func TestAnIdleSeatComesBackOnReloadAndIsThenDeleted(t *testing.T) {
	inBubble(t, withApp(lab, describeRequest), func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		time.Sleep(91 * time.Minute)
		b.Do("GET", b.Prefix+"poll", "", "Sec-Fetch-Mode", "cors").Expect(t, 424)
		expectRunning(t, h, 0)
		time.Sleep(88 * time.Minute)
		b.Open(b.Prefix+"app.html?x").Expect(t, 200, "GET "+b.Prefix+"app.html?x ")

		time.Sleep(181 * time.Minute)
		b.Open(b.Prefix).Expect(t, 200, "Workshop key")
		if left := h.Sandboxes(); len(left) != 0 {
			t.Errorf("got %+v", left)
		}
	})
}
