package hubserver_test

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

func TestEachBrowserGetsItsOwnSeatAndNoOther(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		ada, eve := h.Join(), h.Browser()
		page := eve.Post("/hub/login", url.Values{"key": {hubtest.Key}, "username": {ada.Seat()}})
		if !regexp.MustCompile(`^/user/guest-[0-9a-f]{12}/$`).MatchString(page.URL.Path) || page.URL.Path == ada.Prefix {
			t.Fatalf("the second browser landed on %s, and the first on %s", page.URL, ada.Prefix)
		}
		spec := h.Memory.Specs()[0]
		ada.Open(ada.Prefix).Expect(t, 200, spec.ID)
		if spec.Command[1] != ada.Prefix || spec.Env["SANDHUB_PREFIX"] != ada.Prefix {
			t.Errorf("started with %+v", spec)
		}

		stranger := h.Browser()
		stranger.Do("GET", ada.Prefix+"api", "").Expect(t, 401)
		stranger.Do("GET", ada.Prefix, "", "Cookie", "sandhub-seat="+ada.Seat(), "Authorization", "Bearer "+hubtest.Token).Expect(t, 401)
		stranger.Open(ada.Prefix).Expect(t, 200, "Workshop key")
		eve.Do("GET", ada.Prefix, "").Expect(t, 401)
		for _, path := range []string{ada.Prefix, page.URL.Path + "../" + ada.Seat() + "/"} {
			if got := eve.Open(path); got.Body == spec.ID {
				t.Errorf("%s reached another's sandbox", path)
			}
		}
	})
}

func TestRacingLoginsShareOneSeat(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		b := h.Browser()
		login := b.Open("/").URL
		var racing sync.WaitGroup
		for range 8 {
			tab := h.Browser() // it has the nonce, and never sees another tab's answer
			tab.Client.Jar, _ = cookiejar.New(nil)
			tab.Client.Jar.SetCookies(login, b.Client.Jar.Cookies(login))
			racing.Go(func() { tab.Login(hubtest.Key).Expect(t, 200) })
		}
		racing.Wait()
		expectRunning(t, h, 1)
	})
}

func TestLoginsThatRaceSoonAfterALogoutShareOneSeat(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		b := h.Browser()
		page := b.Open("/").URL
		login := func() *hubtest.Browser {
			tab := h.Browser()
			tab.Client.Jar.SetCookies(page, b.Client.Jar.Cookies(page))
			tab.Login(hubtest.Key).Expect(t, 200)
			return tab
		}
		login().Post("/hub/logout", nil).Expect(t, 200)
		time.Sleep(50 * time.Second)
		login()
		time.Sleep(20 * time.Second) // the first login's minute is over, but not the second's
		login()
		expectRunning(t, h, 1)
	})
}

func TestTheLoginPageLeadsBackToTheSeat(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		id := b.Await().Body
		b.Open("/hub/login").Expect(t, 200, id)
		b.Login(hubtest.Key).Expect(t, 200, id)
		expectRunning(t, h, 1)
	})
}

func TestCaseAndOuterSpacesDoNotMatter(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		for _, wrong := range []string{"", "test key", "test-ke"} {
			h.Browser().Login(wrong).Expect(t, 403, "not the key")
		}
		expectRunning(t, h, 0)
		h.Browser().Login(" Test-KEY\u00a0").Expect(t, 200)
		expectRunning(t, h, 1)
	})
}

func TestCookiesUnderHTTPSAreBoundToTheHost(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab + behindProxy}, func(t *testing.T, h *hubtest.Hub) {
		b := h.Browser()
		b.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		cookie := b.Login(hubtest.Key).Expect(t, 303).Header.Get("Set-Cookie")
		if !strings.HasPrefix(cookie, "__Host-sandhub-seat=") || !strings.HasSuffix(cookie, "HttpOnly; Secure; SameSite=Lax") {
			t.Errorf("got %s", cookie)
		}
	})
}

const behindProxy = `
url             = "https://lab.example.org"
trusted_proxies = ["127.0.0.1"]
`

func TestLogoutAsksFirstIfAnotherSiteSentTheBrowser(t *testing.T) {
	for name, config := range map[string]string{"loopback": "", "plain HTTP": `url = "http://lab.example.org"`} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, hubtest.Options{Config: lab + config}, func(t *testing.T, h *hubtest.Hub) {
				b := h.Join()
				doubtful := [][]string{
					{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
					{"Referer", h.URL + ".evil.example/"}, {"Sec-Fetch-Site", "none", "Sec-Purpose", "prefetch"},
				}
				if config != "" {
					doubtful = append(doubtful, nil)
				}
				for _, header := range doubtful {
					b.Open("/hub/logout", header...).Expect(t, 200, "End your session?")
				}
				b.Post("/hub/logout", nil, "Sec-Fetch-Site", "cross-site").Expect(t, 403)
				b.Post("/hub/restart", nil, "Origin", "http://evil.example").Expect(t, 403)
				expectRunning(t, h, 1)

				cookie := b.Client.Jar.Cookies(b.Await().URL)[0].String()
				b.Open("/hub/logout", "Referer", h.URL+b.Prefix).Expect(t, 200, "You have left")
				expectRunning(t, h, 0)
				h.Browser().Do("GET", b.Prefix, "", "Cookie", cookie).Expect(t, 401)
				if left := h.Sandboxes(); len(left) != 0 {
					t.Errorf("still listed: %+v", left)
				}
			})
		})
	}
}
